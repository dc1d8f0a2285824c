version: "2"
linters:
  enable: [errorlint, misspell, revive, unconvert]
  exclusions:
    # The habits of the code that `ctrldev create` has kubebuilder write.
    rules:
    - {linters: [revive], text: "unused-parameter: parameter '(req|oldObj)'"}
    - {linters: [revive], text: receiver-naming, path: _conversion\.go}
    - {linters: [revive], text: package-comments, path: internal/(webhook|controller)/}
formatters:
  enable: [gofmt]
