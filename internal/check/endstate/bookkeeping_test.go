package endstate

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/trace"
)

func fromYAML(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestHelmsRecordsAreNoDifference(t *testing.T) {
	const chart = "helm.sdk.operatorframework.io/chart: site"
	installed := []*unstructured.Unstructured{
		fromYAML(t, "{kind: Secret, type: helm.sh/release.v1, metadata: {name: v1}}"),
		fromYAML(t, "{kind: ConfigMap, metadata: {name: a, labels: {app.kubernetes.io/managed-by: Helm, "+chart+"}, annotations: {meta.helm.sh/release-name: a}}}"),
	}
	var reference Reference
	reference.Add(installed)
	reference.Add(installed)
	repaired := fromYAML(t, "{kind: ConfigMap, metadata: {name: a, labels: {"+chart+"}}}")
	for secret, want := range map[string]int{"helm.sh/release.v1": 0, "Opaque": 1} {
		later := fromYAML(t, "{kind: Secret, type: "+secret+", metadata: {name: v2}}")
		if got := reference.Compare([]*unstructured.Unstructured{later, repaired}); len(got) != want {
			t.Errorf("with a Secret of type %s: %+v", secret, got)
		}
	}
}

func TestReportsARun(t *testing.T) {
	const before = "{status: {ready: 1, conditions: [{type: Running, reason: Running}]}}"
	for after, want := range map[string]bool{
		"{status: {ready: 1, conditions: [{type: Running, reason: Successful, ansibleResult: {ok: 1}}]}}": true,
		"{status: {ready: 2, conditions: [{type: Running, reason: Successful, ansibleResult: {ok: 1}}]}}": false,
		"{status: {ready: 1, conditions: [{type: Running, reason: OfAnotherOperator}]}}":                  false,
	} {
		object := fromYAML(t, after)
		if got := ReportsARun(object, trace.Diff(fromYAML(t, before).Object, object.Object)); got != want {
			t.Errorf("%s: got %t", after, got)
		}
	}
}

func TestAnsiblesCountsAreNoDifference(t *testing.T) {
	run := func(condition string) []*unstructured.Unstructured {
		return []*unstructured.Unstructured{fromYAML(t, "{kind: Site, metadata: {name: a}, status: {conditions: [{type: Running, "+condition+"}]}}")}
	}
	var reference Reference
	for range 2 {
		reference.Add(run("reason: Successful, ansibleResult: {changed: 0}"))
	}
	for condition, want := range map[string]int{"reason: Successful, ansibleResult: {changed: 1}": 0, "reason: Running": 1} {
		if got := reference.Compare(run(condition)); len(got) != want {
			t.Errorf("with %s: %+v", condition, got)
		}
	}
}
