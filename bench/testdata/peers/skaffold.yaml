apiVersion: skaffold/v4beta13
kind: Config
build:
  tagPolicy:
    sha256: {}
  artifacts:
  - image: ctrldev-bench-peer
    custom:
      buildCommand: GOOS=linux go build -o bin/peers/manager ./cmd && docker build --tag "$IMAGE" --file bin/peers/skaffold.Dockerfile bin/peers
      dependencies:
        paths: [api, cmd, internal]
manifests:
  rawYaml: [bin/peers/deployment.yaml]
deploy:
  kubectl: {}
