apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
data:
  index.html: {{ printf "<h1>%s</h1>" (html .Values.text) | quote }}
