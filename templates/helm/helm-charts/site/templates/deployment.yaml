apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      web.example.com/site: {{ .Release.Name | quote }}
  template:
    metadata:
      labels:
        web.example.com/site: {{ .Release.Name | quote }}
    spec:
      containers:
        - name: server
          image: {{ .Values.image | quote }}
          ports:
            - containerPort: 8080
          volumeMounts:
            - name: page
              mountPath: /usr/share/nginx/html
      volumes:
        - name: page
          configMap:
            name: {{ .Release.Name | quote }}
