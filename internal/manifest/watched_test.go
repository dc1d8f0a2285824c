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
		ownName = "{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}"
	)
	for name, c := range map[string]struct{ container, others, want string }{
		"nothing said":            {want: "default"},
		"its own namespace":       {container: "env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]", want: "own"},
		"all namespaces":          {container: `env: [{name: WATCH_NAMESPACE, value: ""}]`, want: "default"},
		"a list":                  {container: `env: [{name: WATCH_NAMESPACES, value: "a, b"}]`, want: "a"},
		"default among them":      {container: `args: ["--watch-namespaces=a,default"]`, want: "default"},
		"a flag of two words":     {container: `command: [/m, --watch-namespace, a, --zone, b]`, want: "a"},
		"a flag without a value":  {container: `args: [--watch-namespace, --debug]`, want: "default"},
		"a flag from a variable":  {container: `args: ["--namespaces=$(POD)"], env: [` + ownName + `]`, want: "own"},
		"a variable from another": {container: `env: [` + ownName + `, {name: WATCH_NAMESPACE, value: "$(POD)"}]`, want: "own"},
		"an unknown variable":     {container: `env: [{name: WATCH_NAMESPACE, value: "$(POD)"}]`, want: "default"},
		"a ConfigMap's key": {
			container: "env: [{name: WATCH_NAMESPACE, valueFrom: {configMapKeyRef: {name: c, key: k}}}]",
			others:    "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: a}}", want: "a",
		},
		"a Role":                 {others: role, want: "own"},
		"and a ClusterRole":      {others: role + bound + api + "kind: ClusterRole\n" + rules, want: "default"},
		"and one for other uses": {others: role + bound + api + "kind: ClusterRole\nrules: [{apiGroups: [authentication.k8s.io]}]", want: "own"},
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
spec: {template: {spec: {serviceAccountName: m, containers: [{name: m, `+c.container+"}]}}}\n"+c.others))
		if err != nil {
			t.Fatal(err)
		}
		plan, err := manifest.ForDev(objects, []manifest.Manager{{Ref: manifest.Ref{Namespace: "own", Workload: "m", Container: "m"}}}, manifest.DevOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if got := plan.SampleNamespace(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
