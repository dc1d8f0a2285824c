apiVersion: v1
kind: Service
metadata:
  name: metrics
  namespace: system
  labels:
    app.kubernetes.io/name: PROJECTNAME
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: PROJECTNAME
    control-plane: controller-manager
  ports:
  - name: https
    port: 8443
    targetPort: 8443
