{{- range list "StatefulSet" "DaemonSet" }}
apiVersion: apps/v1
kind: {{ . }}
metadata: {name: workers}
spec:
  selector: {matchLabels: {app: {{ . }}}}
  template:
    metadata: {labels: {app: {{ . }}}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: book, emptyDir: {}}]
      initContainers:
      - name: init
        image: {{ quote $.Values.image }}
        imagePullPolicy: Never
        args: [init, --force, --ignore=none, --title=workers]
        volumeMounts: [{name: book, mountPath: /book}]
      containers:
      - name: main
        image: {{ quote $.Values.image }}
        imagePullPolicy: Never
        args: [watch]
        volumeMounts: [{name: book, mountPath: /book}]
---
{{- end }}
apiVersion: batch/v1
kind: Job
metadata: {name: workers, annotations: {helm.sh/hook: post-install}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: {{ quote .Values.image }}, imagePullPolicy: Never, args: [{{ quote .Values.job }}]}]
---
apiVersion: batch/v1
kind: Job
metadata: {generateName: fleeting-}
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: {{ quote .Values.image }}, imagePullPolicy: Never, args: [--version]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: workers}
webhooks:
- {name: workers.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {{ toJson .Values.client }}}
