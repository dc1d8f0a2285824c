# The demo's own overlay, with a self-signed certificate in place of cert-manager's.
resources:
- ../../demo/config/default

patches:
- target: {group: cert-manager.io}
  patch: |
    $patch: delete
    kind: Any
    metadata: {name: any}

secretGenerator:
- name: webhook-server-cert
  namespace: markdownview-system
  files: [tls.crt=cert.pem, tls.key=key.pem]
- name: metrics-server-cert
  namespace: markdownview-system
  files: [tls.crt=cert.pem, tls.key=key.pem]

replacements:
- source: {kind: Secret, name: webhook-server-cert, fieldPath: "data.[tls.crt]"}
  targets:
  - select: {group: admissionregistration.k8s.io}
    fieldPaths: [webhooks.*.clientConfig.caBundle]
    options: {create: true}
