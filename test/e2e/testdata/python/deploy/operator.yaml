apiVersion: apps/v1
kind: Deployment
metadata: {name: greeter, namespace: default}
spec:
  selector: {matchLabels: {app: greeter}}
  template:
    metadata: {labels: {app: greeter}}
    spec:
      serviceAccountName: greeter
      containers:
        - name: greeter
          image: example.com/greeter:v1
          command: [python3, /app/main.py]
