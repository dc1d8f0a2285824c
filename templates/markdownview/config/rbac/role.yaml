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
  - services
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - view.example.com
  resources:
  - markdownviews
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - view.example.com
  resources:
  - markdownviews/finalizers
  - markdownviews/status
  verbs:
  - update
