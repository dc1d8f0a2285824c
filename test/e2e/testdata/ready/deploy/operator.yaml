apiVersion: apps/v1
kind: Deployment
metadata: {name: databases, namespace: databases}
spec:
  selector: {matchLabels: {app: databases}}
  template:
    metadata: {labels: {app: databases}}
    spec:
      serviceAccountName: databases
      containers:
        - {name: manager, image: "registry.invalid/databases:v1"}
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
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: databases}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: databases}
subjects: [{kind: ServiceAccount, name: databases, namespace: databases}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  names: {kind: Database, plural: databases}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {fault: {type: string}}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.example.com}
spec:
  group: example.com
  names: {kind: Backup, plural: backups}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
