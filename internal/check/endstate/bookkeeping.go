package endstate

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/trace"
)

var ansibleReport = regexp.MustCompile(`^status\.conditions\[(type=(Running|Successful|Failure)|\*)\]`)

// IsRelease is true of the Secret in which Helm keeps a revision. Its name and content are history, and not state.
func IsRelease(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Secret" && object.Object["type"] == "helm.sh/release.v1"
}

// dropHelmMarks removes what Helm adds to the objects of a release, and helm-operator leaves out of one that it makes anew.
func dropHelmMarks(object *unstructured.Unstructured) {
	if object.GetLabels()["helm.sdk.operatorframework.io/chart"] == "" {
		return
	}
	unstructured.RemoveNestedField(object.Object, "metadata", "labels", "app.kubernetes.io/managed-by")
	for _, name := range []string{"meta.helm.sh/release-name", "meta.helm.sh/release-namespace"} {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", name)
	}
}

// dropAnsibleResults removes the counts of the last run's tasks, which tell of the way to a state.
func dropAnsibleResults(object *unstructured.Unstructured) {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	conditions, _ := field.([]any)
	for _, condition := range conditions {
		if fields, ok := condition.(map[string]any); ok {
			delete(fields, "ansibleResult")
		}
	}
}

// ReportsARun is true of changes by which ansible-operator says that a run has begun or ended, as it does whatever the run finds.
func ReportsARun(object *unstructured.Unstructured, changes []trace.Change) bool {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	return len(changes) > 0 && !slices.ContainsFunc(changes, func(change trace.Change) bool { return !ansibleReport.MatchString(change.Path) }) &&
		slices.ContainsFunc(conditions, func(condition any) bool {
			fields, _ := condition.(map[string]any)
			return fields["ansibleResult"] != nil
		})
}
