IMG ?= controller:latest

.PHONY: help docker-build docker-push deploy undeploy

help: ## List the targets.
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

docker-build: ## Build the operator's image as IMG.
	docker build --tag '$(IMG)' .

docker-push: ## Push IMG.
	docker push '$(IMG)'

deploy: ## Install the operator, from IMG, in kubectl's current cluster.
	cd config/default && kubectl kustomize | sed 's|image: controller:latest|image: $(IMG)|' | kubectl apply --filename -

undeploy: ## Remove the operator and every Site from that cluster.
	kubectl delete sites.web.example.com --all --all-namespaces
	kubectl delete --kustomize config/default
