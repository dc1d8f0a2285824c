version: 1
main: .
overlay: deploy
samples: [samples]
check:
  settle: 500ms
  patience: 1s
