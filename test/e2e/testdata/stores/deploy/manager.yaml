apiVersion: apps/v1
kind: Deployment
metadata: {name: stores, namespace: stores}
spec:
  selector: {matchLabels: {app: stores}}
  template:
    metadata: {labels: {app: stores}}
    spec:
      serviceAccountName: stores
      containers:
        - name: manager
          image: registry.invalid/stores:v1
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: stores, namespace: stores}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: stores}
rules:
  - {apiGroups: [example.com], resources: [stores, stores/status], verbs: [get, list, watch, update]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, secrets], verbs: [get]}
  - {apiGroups: [cert-manager.io], resources: [certificates], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: stores}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stores}
subjects: [{kind: ServiceAccount, name: stores, namespace: stores}]
