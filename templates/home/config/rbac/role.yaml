---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
- apiGroups:
  - home.example.com
  resources:
  - houses
  - rooms
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - home.example.com
  resources:
  - lights
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - home.example.com
  resources:
  - lights/status
  - rooms/status
  verbs:
  - patch
- apiGroups:
  - home.example.com
  resources:
  - rooms/finalizers
  verbs:
  - update
