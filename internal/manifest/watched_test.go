package manifest_test

import (
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

func TestSampleNamespace(t *testing.T) {
	const (
		rules   = "rules: [{apiGroups: [example.com], resources: [widgets], verbs: [watch]}]"
		api     = "---\napiVersion: rbac.authorization.k8s.io/v1\nmetadata: {name: m}\n"
		subject = "subjects: [{kind: ServiceAccount, name: m}]\n"
		role    = api + "kind: Role\n" + rules + "\n" + api + "kind: RoleBinding\nroleRef: {kind: Role, name: m}\n" + subject
		bound   = api + "kind: ClusterRoleBinding\nroleRef: {kind: ClusterRole, name: m}\n" + subject
	)
	for name, c := range map[string]struct{ container, rbac, want string }{
		"nothing said":           {want: "default"},
		"its own namespace":      {container: "env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]", want: "own"},
		"all namespaces":         {container: `env: [{name: WATCH_NAMESPACE, value: ""}]`, want: "default"},
		"a list":                 {container: `env: [{name: WATCH_NAMESPACES, value: "a, b"}]`, want: "a"},
		"default among them":     {container: `args: ["--watch-namespaces=a,default"]`, want: "default"},
		"a Role":                 {rbac: role, want: "own"},
		"and a ClusterRole":      {rbac: role + bound + api + "kind: ClusterRole\n" + rules, want: "default"},
		"and one for other uses": {rbac: role + bound + api + "kind: ClusterRole\nrules: [{apiGroups: [authentication.k8s.io]}]", want: "own"},
	} {
		objects, err := manifest.Parse(name, []byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec: {group: example.com}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: m, namespace: own}
spec: {template: {spec: {serviceAccountName: m, containers: [{name: m, `+c.container+"}]}}}\n"+c.rbac))
		if err != nil {
			t.Fatal(err)
		}
		plan, err := manifest.ForDev(objects, manifest.Ref{Namespace: "own", Deployment: "m", Container: "m"}, manifest.DevOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if got := plan.SampleNamespace(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
