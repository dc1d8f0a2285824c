apiVersion: apps/v1
kind: Deployment
metadata: {name: controller-manager, namespace: system}
spec:
  template:
    spec:
      containers:
      - name: manager
        env:
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: world, key: password}}}
        - {name: DATABASE, value: "postgres://$(PASSWORD)@host.ctrldev.internal/$(POD_NAMESPACE)"}
        - {name: GREETING_FILE, value: /etc/world/greeting}
        volumeMounts:
        - {name: world, mountPath: /etc/world}
        - {name: world, mountPath: /greeting.txt, subPath: greeting}
      volumes:
      - {name: world, configMap: {name: world}}
