# Runs the demo under plain Skaffold, on kubectl's current cluster:
#
#   make demo/go.mod    # scaffolds demo/, as `make demo` does
#   skaffold dev        # the book is at http://localhost:8080
#
# It needs Go, Docker and kubectl. hack/demo stands in for cert-manager.
apiVersion: skaffold/v4beta13
kind: Config
metadata:
  name: demo
build:
  tagPolicy:
    inputDigest: {}
  artifacts:
  - image: controller
    context: demo
    runtimeType: go
    custom:
      buildCommand: ../hack/demo/build-image
      dependencies:
        paths: [go.mod, go.sum, api, cmd, internal]
manifests:
  hooks:
    before:
    - host:
        command: [hack/demo/issue-certificate]
  kustomize:
    paths: [hack/demo]
deploy:
  kubectl:
    hooks:
      after:
      - host:
          command: [hack/demo/apply-samples]
portForward:
- resourceType: service
  resourceName: viewer-sample
  namespace: default
  port: 80
  localPort: 8080
