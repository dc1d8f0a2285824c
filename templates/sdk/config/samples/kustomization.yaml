resources:
  - web_v1_site.yaml
