# Each Site becomes a release of the chart, with its spec for the values.
- group: web.example.com
  version: v1
  kind: Site
  chart: helm-charts/site
