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
	writtenItems, wasList := written.([]any)
	if liveItems, isList := live.([]any); wasList && isList {
		originalItems, _ := original.([]any)
		return carryOverItems(originalItems, writtenItems, liveItems)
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

// carryOverItems pairs items by their names. Without names, only additions can be told from a list that someone has replaced.
func carryOverItems(original, written, live []any) (merged []any) {
	if !allNamed(original) || !allNamed(written) || !allNamed(live) {
		among := func(items []any) func(any) bool {
			return func(item any) bool {
				return slices.ContainsFunc(items, func(other any) bool { return reflect.DeepEqual(item, other) })
			}
		}
		if dropped := slices.DeleteFunc(slices.Clone(written), among(live)); len(dropped) > 0 {
			return live
		}
		return slices.Concat(original, slices.DeleteFunc(slices.Clone(live), among(slices.Concat(original, written))))
	}
	seen := sets.New[string]()
	for _, item := range slices.Concat(original, live) {
		name := nameOf(item)
		if value := carryOver(named(original, name), named(written, name), named(live, name)); value != nil && !seen.Has(name) {
			merged = append(merged, value)
		}
		seen.Insert(name)
	}
	return merged
}

// allNamed is false of volume mounts, where a name may come twice.
func allNamed(items []any) bool {
	names := sets.New("")
	for _, item := range items {
		names.Insert(nameOf(item))
	}
	return len(names) == 1+len(items)
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

func named(items []any, name string) any {
	if i := slices.IndexFunc(items, func(item any) bool { return nameOf(item) == name }); i >= 0 {
		return items[i]
	}
	return nil
}

// withoutBundles is for comparing. A CA that was injected since is that of the project's manager, and so no change of someone else's.
func withoutBundles(value any) any {
	value = runtime.DeepCopyJSONValue(value)
	manifest.DropFields(value, func(key string, _ any) bool { return key == "caBundle" })
	return value
}
