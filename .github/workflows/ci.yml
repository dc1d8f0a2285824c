name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
    inputs:
      target:
        description: The make target that runs the tests on Linux.
        type: string
        required: true

permissions:
  contents: read

env:
  CGO_ENABLED: "0"

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
    - run: go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
    - run: go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
    - run: make lint lint-scripts

  kind:
    name: All tests, on Linux
    runs-on: ubuntu-24.04
    timeout-minutes: 330
    env:
      E2E_STRICT: "1"
      E2E_NODE_IMAGE: kindest/node:v1.34.11
      E2E_BASE_IMAGE: ctrldev-e2e-base:empty
      E2E_MDBOOK_IMAGE: peaceiris/mdbook:v0.5.0
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
    - name: Make room for Go's build cache
      run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
    - name: Allow user namespaces, which a manager on the host uses
      run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
    - name: Install Python's client and Ansible
      run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends python3-kubernetes ansible ansible-runner
    - name: Get the images that the tests load
      run: |
        docker pull "$E2E_NODE_IMAGE"
        docker pull "$E2E_MDBOOK_IMAGE"
        tar -c LICENSE | docker import --change 'USER 65532' - "$E2E_BASE_IMAGE"
    - name: Get the registry that the test of an existing cluster pushes to
      run: sudo apt-get install --yes docker-registry
    - run: go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
    - run: make "$TARGET"
      env:
        TARGET: ${{ inputs.target || 'test' }}

  local:
    name: Tests without a container engine, on macOS
    runs-on: macos-15
    timeout-minutes: 180
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
    - name: Let Delve attach without a prompt
      run: sudo DevToolsSecurity -enable
    - name: Use a short temporary directory that is no link
      run: echo TMPDIR=/private/tmp >>"$GITHUB_ENV"
    - run: make test

  action:
    name: The action, with this commit's archive
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
    - run: make dist PLATFORMS=host DIST="$RUNNER_TEMP/releases/latest/download"
    - uses: ./
      with:
        releases-url: file://${{ runner.temp }}/releases
    - run: ctrldev init demo && ctrldev -C demo test
