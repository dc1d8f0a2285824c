version: "2"

run:
  build-tags: [bench, release, disable_grpc_modules]

linters:
  # errcheck, govet, ineffassign, staticcheck and unused
  default: standard
  enable: [errorlint, misspell, revive, unconvert]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
