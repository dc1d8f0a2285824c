{apiVersion: v1, kind: Namespace, metadata: {name: vault}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: controller, namespace: vault}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: webhook, namespace: vault}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: vault}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
- {apiGroups: [batch], resources: [jobs], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: vault}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vault}
subjects:
- {kind: ServiceAccount, name: controller, namespace: vault}
- {kind: ServiceAccount, name: webhook, namespace: vault}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: vault, namespace: vault}
spec:
  serviceName: vault
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec:
      serviceAccountName: controller
      containers:
      - name: controller
        image: example.com/team/operator:v1
        env: [{name: BACKUP_IMAGE, value: "example.com/team/backup:v1"}]
      - name: exporter
        image: example.com/team/operator:v1
        command: [/usr/bin/agent, export]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vault-webhook, namespace: vault}
spec:
  selector: {matchLabels: {app: webhook}}
  template:
    metadata: {labels: {app: webhook}}
    spec:
      serviceAccountName: webhook
      volumes: [{name: certs, secret: {secretName: serving}}]
      containers:
      - name: server
        image: example.com/team/webhook:v1
        args: [--certs=/certs]
        ports: [{name: https, containerPort: 9443}]
        readinessProbe: {tcpSocket: {port: https}}
        volumeMounts: [{name: certs, mountPath: /certs}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: vault-agent, namespace: vault}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers:
      - {name: agent, image: "example.com/team/operator:v1", command: [agent, node]}
---
apiVersion: v1
kind: Service
metadata: {name: webhook, namespace: vault}
spec: {selector: {app: webhook}, ports: [{port: 443, targetPort: https}]}
---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own, namespace: vault}, spec: {selfSigned: {}}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving, namespace: vault}
spec: {secretName: serving, dnsNames: [webhook.vault.svc], issuerRef: {name: own}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: vault, annotations: {cert-manager.io/inject-ca-from: vault/serving}}
webhooks:
- name: pods.vault.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {service: {name: webhook, namespace: vault}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
