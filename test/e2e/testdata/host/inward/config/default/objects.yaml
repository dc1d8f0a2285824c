apiVersion: v1
kind: Namespace
metadata:
  name: inward
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: inward, namespace: inward}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: inward}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: inward, name: inward}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: inward, namespace: inward}
spec:
  hard: {pods: "1"}
---
apiVersion: v1
kind: Service
metadata: {name: inward, namespace: inward}
spec:
  selector: {app: inward}
  ports: [{port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inward
  namespace: inward
  labels: {part: operator}
spec:
  replicas: 2
  selector: {matchLabels: {app: inward}}
  template:
    metadata:
      labels: {app: inward}
      annotations: {example.com/team: blue}
    spec:
      serviceAccountName: inward
      containers:
      - name: manager
        image: example.com/inward:v1
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        volumeMounts:
        - {name: about, mountPath: /etc/inward}
      - name: helper
        image: example.com/helper:v2
      volumes:
      - name: about
        projected:
          sources:
          - downwardAPI:
              items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]
          - serviceAccountToken: {path: token, audience: vault, expirationSeconds: 600}
