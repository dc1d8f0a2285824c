apiVersion: example.com/v1
kind: Database
metadata: {name: sound}
spec: {fault: none}
