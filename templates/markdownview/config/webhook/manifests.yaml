---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mutating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /mutate-view-example-com-v1-markdownview
  failurePolicy: Fail
  name: default.markdownview.view.example.com
  rules:
  - apiGroups:
    - view.example.com
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - markdownviews
  sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: validating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-autoscaling-v1-scale
  failurePolicy: Fail
  name: scale.markdownview.view.example.com
  rules:
  - apiGroups:
    - view.example.com
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - markdownviews/scale
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-view-example-com-v1-markdownview
  failurePolicy: Fail
  name: validate.markdownview.view.example.com
  rules:
  - apiGroups:
    - view.example.com
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - markdownviews
  sideEffects: None
