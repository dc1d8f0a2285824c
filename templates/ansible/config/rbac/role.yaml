apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
  - apiGroups: [web.example.com]
    resources: [sites]
    verbs: [get, list, watch]
  - apiGroups: [web.example.com]
    resources: [sites/status, sites/finalizers]
    verbs: [update]
  # What the role creates.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch]
