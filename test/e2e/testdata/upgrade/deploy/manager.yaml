apiVersion: apps/v1
kind: Deployment
metadata: {name: databases, namespace: databases}
spec:
  selector: {matchLabels: {app: databases}}
  template:
    metadata: {labels: {app: databases, tier: control}}
    spec:
      serviceAccountName: databases
      containers:
        - name: manager
          image: registry.invalid/databases:v1
          args: ["--metrics-bind-address=:18081", "--webhook-port=19443", "--webhook-cert-path=/certificates"]
          volumeMounts: [{name: certificates, mountPath: /certificates}]
      volumes: [{name: certificates, secret: {secretName: webhook}}]
---
apiVersion: v1
kind: Service
metadata: {name: webhook, namespace: databases}
spec:
  selector: {app: databases}
  ports: [{port: 443, targetPort: 19443}]
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: webhook, namespace: databases}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: webhook, namespace: databases}
spec: {secretName: webhook, dnsNames: [webhook.databases.svc], issuerRef: {name: webhook}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: databases, namespace: databases}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: databases}
rules:
  - {apiGroups: [example.com], resources: [databases, databases/status], verbs: [get, list, watch, update]}
  - {apiGroups: ["", apps], resources: [configmaps, deployments], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: databases}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: databases}
subjects: [{kind: ServiceAccount, name: databases, namespace: databases}]
