FROM quay.io/operator-framework/helm-operator:v1.42.0

COPY watches.yaml ./
COPY helm-charts/ helm-charts/
