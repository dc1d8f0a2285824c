# kube-prometheus-stack for a laptop: the operator, one Prometheus and Grafana, watching what the project asks for and not the cluster itself.
alertmanager: {enabled: false}
defaultRules: {create: false}
kubernetesServiceMonitors: {enabled: false}
kubeStateMetrics: {enabled: false}
nodeExporter: {enabled: false}
cleanPrometheusOperatorObjectNames: true

prometheusOperator:
  # With the annotation below, this operator and another on the same cluster leave each other's Prometheus alone.
  extraArgs: [--controller-id=ctrldev]
  # They would judge everyone's rules, and their certificate takes two Jobs and one more image.
  admissionWebhooks: {enabled: false}
  tls: {enabled: false}
  # The operator would write it to kube-system, where nothing removes it.
  kubeletService: {enabled: false}
  serviceMonitor: {selfMonitor: false}
  readinessProbe: {periodSeconds: 2, failureThreshold: 15}
  # A compile may take the whole machine.
  livenessProbe: {timeoutSeconds: 10, failureThreshold: 6}
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 256Mi}

prometheus:
  annotations: {operator.prometheus.io/controller-id: ctrldev}
  serviceMonitor: {selfMonitor: false}
  prometheusSpec:
    scrapeInterval: 10s
    evaluationInterval: 10s
    retention: 1d
    retentionSize: 1GB
    # A manager on the host is in an EndpointSlice, and in no Endpoints.
    serviceDiscoveryRole: EndpointSlice
    # Otherwise only objects with the release's label count.
    serviceMonitorSelectorNilUsesHelmValues: false
    podMonitorSelectorNilUsesHelmValues: false
    ruleSelectorNilUsesHelmValues: false
    probeSelectorNilUsesHelmValues: false
    scrapeConfigSelectorNilUsesHelmValues: false
    terminationGracePeriodSeconds: 10
    resources:
      requests: {cpu: 20m, memory: 128Mi}
      limits: {memory: 1Gi}

grafana:
  defaultDashboardsEnabled: false
  serviceMonitor: {enabled: false}
  testFramework: {enabled: false}
  sidecar:
    datasources:
      alertmanager: {enabled: false}
  grafana.ini:
    auth.anonymous: {enabled: true, org_role: Viewer}
    analytics: {reporting_enabled: false, check_for_updates: false}
    # Where the sidecar puts the dashboard that ctrldev adds.
    dashboards: {default_home_dashboard_path: /tmp/dashboards/controllers.json}
  resources:
    requests: {cpu: 20m, memory: 128Mi}
