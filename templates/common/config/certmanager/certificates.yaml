# config/default fills in the words in capitals.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: selfsigned-issuer
  namespace: system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: serving-cert
  namespace: system
spec:
  secretName: webhook-server-cert
  issuerRef: {kind: Issuer, name: ISSUER}
  dnsNames:
  - SERVICE.NAMESPACE.svc
  - SERVICE.NAMESPACE.svc.cluster.local
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: metrics-cert
  namespace: system
spec:
  secretName: metrics-server-cert
  issuerRef: {kind: Issuer, name: ISSUER}
  dnsNames:
  - SERVICE.NAMESPACE.svc
  - SERVICE.NAMESPACE.svc.cluster.local
