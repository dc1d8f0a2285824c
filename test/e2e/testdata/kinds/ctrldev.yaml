version: 1
main: .
overlay: deploy
samples: [samples]
cluster: local
