# Prometheus scrapes with its own token: add its ServiceAccount to config/rbac/metrics_reader.yaml.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: metrics
  namespace: system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: PROJECTNAME
      app.kubernetes.io/component: metrics
  endpoints:
  - port: https
    scheme: https
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    # Keeps a metric's own namespace label, which would otherwise give way to the manager's.
    honorLabels: true
    tlsConfig:
      # config/default fills this in.
      serverName: SERVICE.NAMESPACE.svc
      ca:
        secret: {name: metrics-server-cert, key: ca.crt}
