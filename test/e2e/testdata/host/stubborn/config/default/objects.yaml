apiVersion: v1
kind: Namespace
metadata: {name: stubborn}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: stubborn}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: stubborn, name: default}]
---
apiVersion: v1
kind: Secret
metadata: {name: stubborn, namespace: stubborn}
---
apiVersion: v1
kind: Service
metadata: {name: stubborn, namespace: stubborn}
spec:
  selector: {app: stubborn}
  ports: [{port: 443, targetPort: webhook}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: stubborn}
webhooks:
- name: configmaps.stubborn.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  objectSelector: {matchLabels: {guarded: "true"}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  clientConfig:
    service: {namespace: stubborn, name: stubborn, path: /deny}
- name: workloads.stubborn.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules: [{operations: ["*"], apiGroups: ["", apps], apiVersions: [v1], resources: [pods, pods/status, replicasets, deployments]}]
  clientConfig:
    service: {namespace: stubborn, name: stubborn, path: /deny}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stubborn, namespace: stubborn}
spec:
  selector: {matchLabels: {app: stubborn}}
  template:
    metadata: {labels: {app: stubborn}}
    spec:
      containers:
      - name: manager
        image: controller:latest
        ports: [{name: webhook, containerPort: 9443}]
        volumeMounts: [{name: certificate, mountPath: /tmp/k8s-webhook-server/serving-certs}]
      volumes: [{name: certificate, secret: {secretName: stubborn}}]
