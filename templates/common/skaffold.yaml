# `skaffold dev`, `debug` and `run`, on a cluster that has cert-manager.
apiVersion: skaffold/v4beta13
kind: Config
metadata:
  name: PROJECTNAME
build:
  artifacts:
  - image: controller
    runtimeType: go
    docker:
      dockerfile: Dockerfile
manifests:
  kustomize:
    paths: [config/default]
deploy:
  kubectl: {}
