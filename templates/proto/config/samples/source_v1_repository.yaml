apiVersion: source.example.com/v1
kind: Repository
metadata:
  name: sample
spec:
  url: https://git.example.org/site.git
  branch: main
  interval: 90s
  paths: [docs, web]
