apiVersion: example.com/v1
kind: Database
metadata: {name: plain}
spec: {size: 1}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: zoned}
spec: {size: 1, zone: north}
---
apiVersion: example.com/v1beta1
kind: Database
metadata: {name: saved}
spec: {replicas: 1, backup: {daily: true}}
