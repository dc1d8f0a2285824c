version: "2"
linters:
  enable: [errorlint, misspell, revive, unconvert]
formatters:
  enable: [gofmt]
