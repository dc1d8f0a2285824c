namespace: PROJECTNAME-system
namePrefix: PROJECTNAME-

resources:
- ../crd
- ../rbac
- ../manager
- ../webhook
- ../certmanager
- metrics_service.yaml
# With the Prometheus Operator installed, this has the metrics scraped:
#- ../prometheus

patches:
- path: manager_metrics_patch.yaml
  target: {kind: Deployment, name: controller-manager}
- path: manager_webhook_patch.yaml
  target: {kind: Deployment, name: controller-manager}

# kustomize does not know which fields of cert-manager's kinds hold names. These rules carry
# the namespace and prefix above into them, so that either can be changed in one place.
replacements:
- source: {kind: Issuer, name: selfsigned-issuer, fieldPath: metadata.name}
  targets:
  - select: {kind: Certificate, name: serving-cert}
    fieldPaths: [spec.issuerRef.name]
  - select: {kind: Certificate, name: metrics-cert}
    fieldPaths: [spec.issuerRef.name]
- source: {kind: Service, name: webhook-service, fieldPath: metadata.name}
  targets:
  - select: {kind: Certificate, name: serving-cert}
    fieldPaths: [spec.dnsNames.*]
    options: {delimiter: ., index: 0}
- source: {kind: Service, name: metrics, fieldPath: metadata.name}
  targets:
  - select: {kind: Certificate, name: metrics-cert}
    fieldPaths: [spec.dnsNames.*]
    options: {delimiter: ., index: 0}
  - select: {kind: ServiceMonitor, name: metrics}
    fieldPaths: [spec.endpoints.0.tlsConfig.serverName]
    options: {delimiter: ., index: 0}
- source: {kind: Service, name: webhook-service, fieldPath: metadata.namespace}
  targets:
  - select: {kind: Certificate, name: serving-cert}
    fieldPaths: [spec.dnsNames.*]
    options: {delimiter: ., index: 1}
  - select: {kind: Certificate, name: metrics-cert}
    fieldPaths: [spec.dnsNames.*]
    options: {delimiter: ., index: 1}
  - select: {kind: ServiceMonitor, name: metrics}
    fieldPaths: [spec.endpoints.0.tlsConfig.serverName]
    options: {delimiter: ., index: 1}
  - select: {group: admissionregistration.k8s.io, annotationSelector: cert-manager.io/inject-ca-from}
    fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
    options: {delimiter: /, index: 0}
  - select: {kind: CustomResourceDefinition, annotationSelector: cert-manager.io/inject-ca-from}
    fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
    options: {delimiter: /, index: 0}
- source: {kind: Certificate, name: serving-cert, fieldPath: metadata.name}
  targets:
  - select: {group: admissionregistration.k8s.io, annotationSelector: cert-manager.io/inject-ca-from}
    fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
    options: {delimiter: /, index: 1}
  - select: {kind: CustomResourceDefinition, annotationSelector: cert-manager.io/inject-ca-from}
    fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
    options: {delimiter: /, index: 1}
