apiVersion: v1
kind: ConfigMap
metadata: {name: world, namespace: system}
data: {greeting: hello}
---
apiVersion: v1
kind: Secret
metadata: {name: world, namespace: system}
stringData: {password: swordfish}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: distances.units.example.com
  annotations: {cert-manager.io/inject-ca-from: markdownview-system/markdownview-serving-cert}
spec:
  group: units.example.com
  names: {kind: Distance, plural: distances}
  scope: Cluster
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {namespace: markdownview-system, name: markdownview-webhook-service, path: /convert}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {metres: {type: integer}}}}}
  - name: v2
    served: true
    storage: false
    schema:
      openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {centimetres: {type: integer}}}}}
