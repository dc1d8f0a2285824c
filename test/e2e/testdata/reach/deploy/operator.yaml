apiVersion: apps/v1
kind: Deployment
metadata: {name: librarian, namespace: library}
spec:
  selector: {matchLabels: {app: librarian}}
  template:
    metadata: {labels: {app: librarian}}
    spec:
      containers:
        - name: manager
          image: registry.invalid/librarian:v1
          env: [{name: VIEWER_IMAGE, value: "registry.invalid/mdbook:v1"}]
          ports: [{name: api, containerPort: 8090}]
          readinessProbe: {httpGet: {path: /hello, port: api}}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: library}
spec: {selector: {app: librarian}, ports: [{port: 80, targetPort: api}]}
---
apiVersion: v1
kind: Service
metadata: {name: hooks, namespace: library}
spec: {selector: {app: librarian}, ports: [{port: 443, targetPort: 9443}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: librarian}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: library}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: books.example.com}
spec:
  group: example.com
  names: {kind: Book, plural: books}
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
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
