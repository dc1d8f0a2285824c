package guest

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// Undone returns an object that was taken over as it would be without ctrldev: the original, with what others have changed since.
func (e *Entry) Undone(live *unstructured.Unstructured) *unstructured.Unstructured {
	if !e.ChangedByOthers(live) {
		return e.Original
	}
	fields, _ := carryOver(Content(e.Original).Object, Content(e.Written).Object, Content(live).Object).(map[string]any)
	undone := &unstructured.Unstructured{Object: fields}
	undone.SetManagedFields(slices.DeleteFunc(live.GetManagedFields(), ByCtrldev))
	return undone
}

// ChangedByOthers leaves out another person's ctrldev, which puts back what it has found when it leaves.
func (e *Entry) ChangedByOthers(live *unstructured.Unstructured) bool {
	if e.Written == nil {
		return false
	}
	now, then := live.GetManagedFields(), e.Written.GetManagedFields()
	return slices.ContainsFunc(then, ByCtrldev) && !slices.ContainsFunc(now, ByCtrldev) || slices.ContainsFunc(now, func(entry metav1.ManagedFieldsEntry) bool {
		return !ByCtrldev(entry) && entry.Subresource != "status" && !slices.ContainsFunc(then, func(old metav1.ManagedFieldsEntry) bool {
			return old.Manager == entry.Manager && old.Operation == entry.Operation && old.Time.Equal(entry.Time)
		})
	})
}

// carryOver returns original with the difference between written and live. Nil stands for a field that is absent.
func carryOver(original, written, live any) any {
	if reflect.DeepEqual(withoutBundles(written), withoutBundles(live)) {
		return original
	}
	originalFields, _ := original.(map[string]any)
	writtenFields, wasMapping := written.(map[string]any)
	liveFields, isMapping := live.(map[string]any)
	if !wasMapping || !isMapping {
		return live
	}
	merged := map[string]any{}
	for key := range sets.KeySet(originalFields).Union(sets.KeySet(liveFields)) {
		if value := carryOver(originalFields[key], writtenFields[key], liveFields[key]); value != nil {
			merged[key] = value
		}
	}
	return merged
}

// withoutBundles is for comparing. A CA that was injected since is that of the project's manager, and so no change of someone else's.
func withoutBundles(value any) any {
	value = runtime.DeepCopyJSONValue(value)
	manifest.DropFields(value, func(key string, _ any) bool { return key == "caBundle" })
	return value
}
