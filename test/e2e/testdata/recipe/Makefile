export ZONE ?= north

build:
	go build -ldflags "-X main.version=$(shell echo v1.2)" -o bin/manager .

deploy:
	envsubst < deploy/operator.yaml | kubectl apply -f -
