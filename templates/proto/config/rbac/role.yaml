---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - get
  - list
  - update
  - watch
- apiGroups:
  - source.example.com
  resources:
  - repositories
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - source.example.com
  resources:
  - repositories/finalizers
  - repositories/status
  verbs:
  - update
