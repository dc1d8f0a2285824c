# Has the API server ask the manager to convert between the versions of Light.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: lights.home.example.com
  annotations:
    # config/default fills in the value.
    cert-manager.io/inject-ca-from: NAMESPACE/CERTIFICATE
spec:
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {name: webhook-service, namespace: system, path: /convert}
