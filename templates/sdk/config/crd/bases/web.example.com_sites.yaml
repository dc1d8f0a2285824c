apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sites.web.example.com
spec:
  group: web.example.com
  scope: Namespaced
  names:
    kind: Site
    listKind: SiteList
    plural: sites
    singular: site
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Replicas, type: integer, jsonPath: .spec.replicas}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Site is a web page, and the pods that serve it.
          type: object
          required: [spec]
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                # It names a Helm release or a Service, and is the value of a label.
                name:
                  type: string
                  maxLength: 53
                  pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
            spec:
              type: object
              required: [text]
              properties:
                text:
                  description: What the page says.
                  type: string
                replicas:
                  description: How many pods serve it.
                  type: integer
                  minimum: 0
                  default: 1
                image:
                  description: A server of /usr/share/nginx/html on port 8080.
                  type: string
                  default: nginxinc/nginx-unprivileged:1.29-alpine
            status:
              description: The operator's conditions.
              type: object
              x-kubernetes-preserve-unknown-fields: true
