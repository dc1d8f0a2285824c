---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: houses.home.example.com
spec:
  group: home.example.com
  names:
    kind: House
    listKind: HouseList
    plural: houses
    singular: house
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.maxBrightness
      name: Max
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: House configures the operator while it runs. A cluster has at
          most one.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: HouseSpec holds the rules for every namespace.
            properties:
              maxBrightness:
                description: MaxBrightness is the percentage above which no light
                  is set.
                format: int32
                maximum: 100
                minimum: 0
                type: integer
            required:
            - maxBrightness
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: there is one House, and its name is default
          rule: self.metadata.name == 'default'
    served: true
    storage: true
    subresources: {}
