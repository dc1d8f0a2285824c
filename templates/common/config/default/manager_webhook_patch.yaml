# Gives the webhook server its port, and its certificate from cert-manager.
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --webhook-cert-path=/tmp/k8s-webhook-server/serving-certs
- op: add
  path: /spec/template/spec/containers/0/ports/-
  value: {name: webhook-server, containerPort: 9443}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: webhook-certs, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: webhook-certs, secret: {secretName: webhook-server-cert}}
