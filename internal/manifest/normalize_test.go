package manifest_test

import (
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

const (
	aggregatedRole = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r, namespace: x}, aggregationRule: {}, rules: []}`
	oldCRD         = `
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: olds.example.com, creationTimestamp: null}
spec:
  group: example.com
  version: v1
  names: {kind: Old, plural: olds}
  subresources: {status: {}}
  validation:
    openAPIV3Schema:
      properties:
        metadata: {type: object, description: Refused by v1}
        spec: {properties: {size: {type: integer}}}
status: {storedVersions: []}
`
)

func TestNormalize(t *testing.T) {
	for _, test := range []struct{ name, before, after string }{
		{
			"no namespace, and a scaffolded empty spec",
			`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, resourceVersion: "4"}, spec: null}`,
			`[{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: default}}]`,
		},
		{
			"a namespace that nothing creates",
			`{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: other}}`,
			`[{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: other}}, {apiVersion: v1, kind: Namespace, metadata: {name: other}}]`,
		},
		{
			"an aggregated role", aggregatedRole,
			`[{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, aggregationRule: {}}]`,
		},
		{
			"an old binding",
			`{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: ClusterRoleBinding, metadata: {name: b}, subjects: [{kind: ServiceAccount, name: a}, {kind: User, name: u}]}`,
			`[{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, subjects: [{kind: ServiceAccount, name: a, namespace: default}, {kind: User, name: u}]}]`,
		},
		{
			"an old webhook",
			`{apiVersion: admissionregistration.k8s.io/v1beta1, kind: ValidatingWebhookConfiguration, metadata: {name: v}, webhooks: [{name: a}]}`,
			`[{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: v}, webhooks: [{name: a, sideEffects: None, admissionReviewVersions: [v1beta1]}]}]`,
		},
		{
			"an old CRD in a group of Kubernetes",
			`{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, metadata: {name: olds.x.k8s.io}, spec: {group: x.k8s.io, version: v1, names: {kind: Old, plural: olds}}}`, `
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: olds.x.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, converted from v1beta1"}}
  spec:
    group: x.k8s.io
    scope: Namespaced
    names: {kind: Old, listKind: OldList, plural: olds, singular: old}
    conversion: {strategy: None}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`,
		},
		{
			"an old CRD", oldCRD, `
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: olds.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Old, listKind: OldList, plural: olds, singular: old}
    conversion: {strategy: None}
    versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {size: {type: integer}}}
`,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			objects, _, err := manifest.Normalize(objectsOf(t, test.before), "default")
			if err != nil {
				t.Fatal(err)
			}
			sameAsYAML(t, objects, test.after)
		})
	}
}

func TestDropDescriptionsKeepsAFieldOfThatName(t *testing.T) {
	crd := objectsOf(t, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: c}
spec:
  versions:
  - schema: {openAPIV3Schema: {description: a, properties: {description: {description: b, type: array, items: {description: c}}}}}
`)[0]
	manifest.DropDescriptions(crd)
	sameAsYAML(t, fieldOf(crd, "spec", "versions"), `[{schema: {openAPIV3Schema: {properties: {description: {type: array, items: {}}}}}}]`)
}
