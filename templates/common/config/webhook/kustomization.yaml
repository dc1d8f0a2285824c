resources:
- manifests.yaml
- service.yaml

patches:
# Asks cert-manager for the CA bundle. config/default fills in the value.
- target: {group: admissionregistration.k8s.io}
  patch: |
    - op: add
      path: /metadata/annotations
      value: {cert-manager.io/inject-ca-from: NAMESPACE/CERTIFICATE}
