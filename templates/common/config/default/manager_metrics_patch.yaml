# Serves the metrics over HTTPS, with a certificate from cert-manager.
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --metrics-bind-address=:8443
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --metrics-cert-path=/tmp/k8s-metrics-server/metrics-certs
- op: add
  path: /spec/template/spec/containers/0/ports/-
  value: {name: metrics, containerPort: 8443}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: metrics-certs, mountPath: /tmp/k8s-metrics-server/metrics-certs, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: metrics-certs, secret: {secretName: metrics-server-cert}}
