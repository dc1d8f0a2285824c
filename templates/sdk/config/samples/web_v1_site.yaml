apiVersion: web.example.com/v1
kind: Site
metadata:
  name: hello
spec:
  text: Hello from the operator.
  replicas: 1
