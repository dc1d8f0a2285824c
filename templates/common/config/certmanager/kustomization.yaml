resources:
- certificates.yaml
