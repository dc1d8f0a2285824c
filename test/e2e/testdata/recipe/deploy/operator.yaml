apiVersion: apps/v1
kind: Deployment
metadata: {name: recipe}
spec:
  selector: {matchLabels: {app: recipe}}
  template:
    metadata:
      labels: {app: recipe}
    spec:
      containers:
      - name: manager
        image: controller
        args: ["--strict=${STRICT:=false}", "--zone=${ZONE}"]
