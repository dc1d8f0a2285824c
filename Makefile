# One set of compile flags lets ctrldev, the sample and the control plane share Go's build cache.
export CGO_ENABLED := 0

# Leaves Envoy's API out of Google's storage client, which Skaffold links and uses over HTTP only.
BUILD_TAGS := disable_grpc_modules

GOLANGCI_LINT ?= golangci-lint
PACKAGES ?= ./...
# RUN picks tests or benchmarks by name, as in `make test RUN=Sample`.
RUN ?= .
TAGS :=
TIMEOUT := 90m
# For `make dist`: PLATFORMS is a list such as "host darwin-arm64", or empty for all four.
PLATFORMS :=
VERSION :=
DIST := dist
# A minor version, to package its controller manager and scheduler instead of ctrldev.
KUBERNETES :=

.DEFAULT_GOAL := help
.PHONY: help build install dist demo docs test test-release test-race lint lint-scripts bench

help: ## List the targets.
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/ctrldev. The first build takes several minutes.
	go build -tags=$(BUILD_TAGS) -ldflags='-s -w' -o bin/ctrldev ./cmd/ctrldev

install: ## Install ctrldev in GOBIN, by default ~/go/bin.
	go install -tags=$(BUILD_TAGS) -ldflags='-s -w' ./cmd/ctrldev

dist: ## Build the release archives and their checksums into dist/. PLATFORMS=host builds one.
	go run ./hack/dist -dir="$(DIST)" -version="$(VERSION)" -kubernetes="$(KUBERNETES)" $(PLATFORMS)

demo: build demo/go.mod ## Scaffold the sample operator into demo/ and bring it up.
	bin/ctrldev -C demo up
	@printf '%s\n' '' 'Try next. CGO_ENABLED=0 reuses what has just been compiled:' \
		'  bin/ctrldev -C demo kubectl get markdownviews' \
		'  CGO_ENABLED=0 bin/ctrldev -C demo dev      # then edit demo/internal/controller and save' \
		'  CGO_ENABLED=0 bin/ctrldev -C demo debug    # then attach an IDE that has demo/ open' \
		'  CGO_ENABLED=0 bin/ctrldev -C demo test' \
		'  bin/ctrldev -C demo down'

# Scaffolded once, so that your edits survive the next `make demo`.
demo/go.mod: | build
	bin/ctrldev init demo --name markdownview

docs: ## Write docs/commands.md from the commands' help.
	go test -count=1 -vet=off ./internal/cli -run=TestReferenceIsUpToDate -update-reference

# Go's test cache cannot see that the binary under test has changed, hence -count=1.
test: build ## Run the tests, and list those that this machine has to skip.
	E2E_BINARY="$(CURDIR)/bin/ctrldev" go tool gotestsum --format=testname -- \
		-tags='$(BUILD_TAGS),$(TAGS)' -count=1 -vet=off -timeout=$(TIMEOUT) -run='$(value RUN)' $(PACKAGES)

test-release: TAGS := release
test-release: TIMEOUT := 4h
test-release: test test-race ## Run the tests, and those that are too slow for every change. It takes over an hour.

# The detector needs cgo, and so compiles every dependency once more.
test-race: ## Run the unit tests under the race detector.
	CGO_ENABLED=1 go test -race -tags=$(BUILD_TAGS) -count=1 -vet=off -run='$(value RUN)' \
		$$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./internal/... | grep -v /internal/tools)

lint: ## Run golangci-lint v2 on the code, the tests and the benchmarks.
	$(GOLANGCI_LINT) run $(PACKAGES)

lint-scripts: ## Run actionlint on the workflows, the templates' too, and shellcheck on the scripts.
	actionlint $$(find .github templates -path '*/workflows/*.yml')
	shellcheck .ci/run hack/action/install.sh test/harness/runtimes/image.sh

bench: build ## Time ctrldev against its targets. Use a quiet machine.
	E2E_BINARY="$(CURDIR)/bin/ctrldev" go test -v -tags=bench -count=1 -vet=off -timeout=90m -run='$(value RUN)' ./bench
