# No Namespace, no command, two replicas, a withdrawn sidecar, and a kind that a bare cluster lacks.
apiVersion: apps/v1
kind: Deployment
metadata: {name: widgets, namespace: widgets}
spec:
  replicas: 2
  selector: {matchLabels: {app: widgets}}
  template:
    metadata: {labels: {app: widgets}}
    spec:
      serviceAccountName: widgets
      containers:
        - name: kube-rbac-proxy
          image: registry.invalid/kube-rbac-proxy:v0.8.0
        - name: manager
          image: registry.invalid/widgets:v1
          args: [--webhook-cert-path=/certs, "--health-probe-bind-address=:8081"]
          readinessProbe: {httpGet: {path: /readyz, port: 8081}, initialDelaySeconds: 60}
          volumeMounts: [{name: certs, mountPath: /certs}]
      volumes: [{name: certs, secret: {secretName: serving}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: widgets}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: widgets}
rules: [{apiGroups: [example.com], resources: [widgets], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: widgets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widgets}
subjects: [{kind: ServiceAccount, name: widgets}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: widgets}
