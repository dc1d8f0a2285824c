apiVersion: apps/v1
kind: Deployment
metadata: {name: op, namespace: home, labels: {tier: operator}}
spec:
  selector: {matchLabels: {app: op}}
  template:
    metadata: {labels: {app: op}}
    spec:
      serviceAccountName: op
      containers:
        - name: manager
          image: example.com/op:v1
          env: [{name: WATCH_NAMESPACE, value: home}, {name: RELATED_IMAGE_DATA_BASE, value: "example.com/db:v2"}]
          volumeMounts: [{name: certs, mountPath: /certs}]
      volumes: [{name: certs, secret: {secretName: serving}}]
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: op, namespace: home}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: leases, namespace: home}
rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: leases, namespace: home}
roleRef: {kind: Role, name: leases}
subjects: [{kind: ServiceAccount, name: op, namespace: home}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: all}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "yes"}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: part, labels: {part: "yes"}}
rules: [{apiGroups: [example.com], resources: [widgets], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: all}
roleRef: {kind: ClusterRole, name: all}
subjects: [{kind: ServiceAccount, name: op, namespace: home}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true}, {name: v0, served: false, storage: false}]
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: sample}}
---
{apiVersion: v1, kind: Service, metadata: {name: hooks, namespace: home}, spec: {selector: {app: op}, ports: [{port: 443, targetPort: 9443}]}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: serving, namespace: home}, spec: {secretName: serving}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hooks, annotations: {cert-manager.io/inject-ca-from: home/serving}}
webhooks:
  - name: widgets.example.com
    clientConfig: {service: {name: hooks, namespace: home, path: /validate}}
    rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]
---
{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: op.v0.0.0, annotations: {categories: Database}}
spec:
  displayName: Op
  description: "Costs $5 # a month\n"
  unknownField: stays
  install: {strategy: "", spec: {deployments: null}}
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: true}
    - {type: MultiNamespace, supported: true}
    - {type: AllNamespaces, supported: true}
  customresourcedefinitions:
    owned: [{name: widgets.example.com, version: v1, kind: Widget, displayName: A widget}, {name: gone.example.com, version: v1, kind: Gone}]
