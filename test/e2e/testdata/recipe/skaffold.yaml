apiVersion: skaffold/v4beta11
kind: Config
build:
  artifacts:
  - image: controller
    docker:
      buildArgs: {COMMIT: abc123}
profiles:
- name: staging
