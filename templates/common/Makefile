IMG ?= controller:latest
CONTAINER_TOOL ?= docker
KUBECTL ?= kubectl

CONTROLLER_TOOLS_VERSION ?= v0.23.0
GOLANGCI_LINT_VERSION ?= v2.12.2
# The test helpers and the control plane follow the libraries in go.mod.
ENVTEST_VERSION ?= $(shell go list -m -f '{{.Version}}' sigs.k8s.io/controller-runtime)
ENVTEST_K8S_VERSION ?= $(shell go list -m -f '{{.Version}}' k8s.io/api | awk -F. '{print "1." $$2}')

LOCALBIN ?= $(CURDIR)/bin
CONTROLLER_GEN ?= $(LOCALBIN)/controller-gen-$(CONTROLLER_TOOLS_VERSION)
GOLANGCI_LINT ?= $(LOCALBIN)/golangci-lint-$(GOLANGCI_LINT_VERSION)
ENVTEST ?= $(LOCALBIN)/setup-envtest-$(ENVTEST_VERSION)

.DEFAULT_GOAL := build
.PHONY: help manifests generate fmt vet lint test build run docker-build docker-push \
	build-installer install uninstall deploy undeploy controller-gen golangci-lint envtest

help: ## List the targets.
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

manifests: controller-gen ## Generate the CRDs, the role and the webhook configurations.
	"$(CONTROLLER_GEN)" rbac:roleName=manager-role crd webhook paths="./..." output:crd:artifacts:config=config/crd/bases

generate: controller-gen ## Generate the DeepCopy methods.
	"$(CONTROLLER_GEN)" object paths="./..."

fmt: ## Format the code.
	go fmt ./...

vet: ## Run go vet.
	go vet ./...

lint: golangci-lint ## Run the linters.
	"$(GOLANGCI_LINT)" run

test: manifests generate $(if $(KUBEBUILDER_ASSETS),,envtest) ## Run the tests against etcd and kube-apiserver.
	assets="$${KUBEBUILDER_ASSETS:-$$("$(ENVTEST)" use $(ENVTEST_K8S_VERSION) -p path)}" && \
		KUBEBUILDER_ASSETS="$$assets" go test ./...

build: manifests generate ## Build bin/manager.
	go build -o bin/manager ./cmd

run: manifests generate ## Run the manager here, without webhooks, against kubectl's current cluster.
	ENABLE_WEBHOOKS=false go run ./cmd

docker-build: ## Build the image IMG.
	$(CONTAINER_TOOL) build -t "$(IMG)" .

docker-push: ## Push the image IMG.
	$(CONTAINER_TOOL) push "$(IMG)"

build-installer: manifests ## Render the whole operator, with the image IMG, into dist/install.yaml.
	mkdir -p dist
	$(KUBECTL) kustomize config/default -o dist/rendered.yaml
	sed 's|image: controller:latest|image: $(IMG)|' dist/rendered.yaml >dist/install.yaml
	rm dist/rendered.yaml

install: manifests ## Install the CRDs in kubectl's current cluster.
	$(KUBECTL) apply --server-side -k config/crd

uninstall: ## Remove the CRDs, and with them every custom resource.
	$(KUBECTL) delete --ignore-not-found -k config/crd

deploy: build-installer ## Deploy the operator to kubectl's current cluster, which needs cert-manager.
	$(KUBECTL) apply --server-side -f dist/install.yaml

undeploy: ## Remove the operator, the CRDs and every custom resource.
	$(KUBECTL) delete --ignore-not-found -k config/default

controller-gen:
	$(call install-tool,$(CONTROLLER_GEN),sigs.k8s.io/controller-tools/cmd/controller-gen,$(CONTROLLER_TOOLS_VERSION))

golangci-lint:
	$(call install-tool,$(GOLANGCI_LINT),github.com/golangci/golangci-lint/v2/cmd/golangci-lint,$(GOLANGCI_LINT_VERSION))

envtest:
	$(call install-tool,$(ENVTEST),sigs.k8s.io/controller-runtime/tools/setup-envtest,$(ENVTEST_VERSION))

# $(call install-tool,FILE,PACKAGE,VERSION) builds FILE if it is missing.
# The version is part of the file's name, so raising it fetches the tool again.
install-tool = @command -v "$(1)" >/dev/null || \
	{ GOBIN="$(LOCALBIN)" go install $(2)@$(3) && mv "$(LOCALBIN)/$(notdir $(2))" "$(1)"; }
