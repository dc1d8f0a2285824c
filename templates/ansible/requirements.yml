collections:
  - name: kubernetes.core
    version: ">=2.4.0,<6.0.0"
