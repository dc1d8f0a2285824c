apiVersion: v1
kind: Service
metadata: {name: hooks, namespace: widgets}
spec:
  selector: {app: widgets}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed, namespace: widgets}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving, namespace: widgets}
spec: {secretName: serving, dnsNames: [hooks.widgets.svc], issuerRef: {name: self-signed}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: widgets
  annotations: {cert-manager.io/inject-ca-from: widgets/serving}
webhooks:
  - name: widgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {caBundle: Cg==, service: {name: hooks, namespace: widgets, path: /validate}}
    rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: ["*"]}]
  - name: builtin.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {caBundle: Cg==, service: {name: hooks, namespace: widgets, path: /validate}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods, secrets], operations: ["*"]}]
