namespace: PROJECTNAME-system
namePrefix: PROJECTNAME-
resources:
  - ../crd
  - ../rbac
  - ../manager
