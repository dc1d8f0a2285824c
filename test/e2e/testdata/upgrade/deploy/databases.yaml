apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.example.com
  annotations: {cert-manager.io/inject-ca-from: databases/webhook}
spec:
  group: example.com
  names: {kind: Database, plural: databases}
  scope: Namespaced
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {name: webhook, namespace: databases, path: /convert}}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              properties:
                size: {type: integer, minimum: 1, maximum: 5}
                zone: {type: string}
                backup: &backup {type: object, properties: {daily: {type: boolean}, bucket: {type: string, minLength: 1}}}
            status: &status {type: object, properties: {observedGeneration: {type: integer}}}
    - name: v1beta1
      served: true
      storage: false
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                replicas: {type: integer, minimum: 1, maximum: 5}
                zone: {type: string}
                backup: *backup
            status: *status
