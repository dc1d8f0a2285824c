# Lets a conversion webhook follow its Service when config/default puts a prefix on the name.
nameReference:
- kind: Service
  fieldSpecs:
  - {kind: CustomResourceDefinition, path: spec/conversion/webhook/clientConfig/service/name}
