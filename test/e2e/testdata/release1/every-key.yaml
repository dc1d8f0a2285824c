version: 1
verbose: true
output: json
cluster: local
k8s: "1.34"
node-image: kindest/node:v1.34.0
kind-config: hack/kind.yaml
assets: bin/k8s
envtest-index: https://mirror.example.com/index.yaml
k8s-mirror: https://mirror.example.com/kubernetes
full: true
main: cmd
subcommand: controller start
tags: [dev]
overlay: config/dev
chart: charts/operator
values: [values.yaml]
deployment: operator
container: manager
crds: [config/crd]
controller-gen: v0.19.0
generators: [make generate]
no-generate: true
run: host
env: [LEVEL=debug]
args: [--fast]
as-admin: true
base-image: example.com/base:1
dockerfile: Dockerfile
skaffold-build: true
webhooks: ignore
manifests: [hack/postgres]
images: ["postgres:17"]
samples: [examples]
no-samples: true
forward: ["service/web:80"]
hooks:
  before-up: [./start.sh]
  before-samples: [./seed.sh]
  before-test: [./prepare.sh]
  after-down: [./stop.sh]
port: 4000
wait: true
debug-helpers-registry: example.com/helpers
update-ide: true
level: warn
controller: widget
object: default/sound
raw: true
follow: true
export: artifacts
from: saved.trace
ui-port: 4001
all: true
generate: {check: true}
rbac: {check: true}
trace: {namespace: default, last: 10, save: saved.trace}
test:
  junit: junit.xml
  cover: cover.out
  k8s: ["1.33", "1.34"]
  controllers: [gc]
  cold: true
  e2e: true
  watch: true
  debug: true
  suites:
  - {packages: [./internal/...], env: [A=b], tags: [slow], flags: [-short], kind: envtest}
check:
  junit: check.xml
  only: [settles]
  settle: 2s
  patience: 10s
  assert: [./assert.sh]
  waive:
  - {property: level-triggered, sample: Widget/sound, reason: it never changes}
