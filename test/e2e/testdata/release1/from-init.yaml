version: 1

# Each entry stays reachable on localhost; `ctrldev status` shows the URLs.
forward:
- service/viewer-sample:80
