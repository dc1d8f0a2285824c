apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  greeting: {{ required "a greeting is needed" .Values.greeting | quote }}
  password: {{ randAlphaNum 20 | quote }}
  apis: "
  {{- range list "cert-manager.io/v1/Certificate" "apps/v1/Deployment" "policy/v1beta1" "example.com/v1/Bolt" "depot.example.com/v2" }}
  {{- $.Capabilities.APIVersions.Has . }} {{ end }}"
{{- if .Values.extra }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}
{{- end }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: default}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: test, annotations: {helm.sh/hook: test}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: depot}
spec:
  selector: {matchLabels: {app: depot}}
  template:
    metadata: {labels: {app: depot}}
    spec: {containers: [{name: main, image: depot}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: depot}
webhooks:
- name: depot.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: depot, namespace: {{ .Release.Namespace }}}}
  rules: [{operations: [CREATE], apiGroups: [depot.example.com], apiVersions: ["*"], resources: ["*"]}]
