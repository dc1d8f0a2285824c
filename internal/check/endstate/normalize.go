package endstate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// Two runs can agree on a time by chance, so times are never compared. Nor are UIDs, wherever they are quoted.
var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?`)
	uid       = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// shortestGenerated is the length of the suffix that the API server adds to a generateName.
const shortestGenerated = 5

// normal is an object without what cannot be the same twice.
type normal struct {
	ref    trace.Ref
	fields map[string]any
}

// state maps a slot to the object that fills it. A slot is an object's Ref, with a number for a name that varies.
type state map[trace.Ref]normal

// RefOf names an object.
func RefOf(object *unstructured.Unstructured) trace.Ref {
	return trace.Ref{Group: object.GroupVersionKind().Group, Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// stateOf numbers the objects whose names vary as model does, which may be nil.
func stateOf(objects []*unstructured.Unstructured, stable map[trace.Ref]bool, model state) state {
	objects = slices.DeleteFunc(slices.Clone(objects), IsRelease)
	var generated []string
	for _, object := range objects {
		if !stable[RefOf(object)] && len(object.GetName()) >= shortestGenerated {
			generated = append(generated, object.GetName(), "<name>")
		}
	}
	names := strings.NewReplacer(generated...)

	result := state{}
	var nameless []normal
	for _, object := range objects {
		if n := (normal{RefOf(object), normalize(object, names)}); stable[n.ref] {
			result[n.ref] = n
		} else {
			nameless = append(nameless, n)
		}
	}
	result.pair(nameless, model, stable)
	return result
}

// pair gives each object the slot of the one in model that it is most like, or else a new slot.
func (s state) pair(objects []normal, model state, stable map[trace.Ref]bool) {
	type match struct {
		slot             trace.Ref
		object, distance int
	}
	var matches []match
	for _, slot := range slots(model) {
		for i, n := range objects {
			if !stable[slot] && numbered(slot, 0) == numbered(n.ref, 0) {
				matches = append(matches, match{slot, i, len(trace.Diff(model[slot].fields, n.fields))})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.distance, b.distance) })
	placed := make([]bool, len(objects))
	for _, m := range matches {
		if s[m.slot].fields == nil && !placed[m.object] {
			s[m.slot], placed[m.object] = objects[m.object], true
		}
	}
	for i, n := range objects {
		for number := 1; !placed[i]; number++ {
			if slot := numbered(n.ref, number); s[slot].fields == nil {
				s[slot], placed[i] = n, true
			}
		}
	}
}

func numbered(ref trace.Ref, number int) trace.Ref {
	ref.Name = fmt.Sprint("#", number)
	return ref
}

func normalize(object *unstructured.Unstructured, names *strings.Replacer) map[string]any {
	object = object.DeepCopy()
	object.SetManagedFields(nil)
	if finalizers := object.GetFinalizers(); finalizers != nil {
		object.SetFinalizers(slices.Sorted(slices.Values(finalizers)))
	}
	// It counts the rollouts, which is history and not state.
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "deployment.kubernetes.io/revision")
	dropHelmMarks(object)
	dropAnsibleResults(object)
	if len(object.GetAnnotations()) == 0 {
		object.SetAnnotations(nil)
	}
	relateGenerations(object.Object["status"], object.GetGeneration())

	encoded, _ := json.Marshal(object.Object) // it came from JSON
	text := uid.ReplaceAllLiteralString(timestamp.ReplaceAllLiteralString(names.Replace(string(encoded)), "<time>"), "<uid>")
	var fields map[string]any
	if json.Unmarshal([]byte(text), &fields) != nil {
		// A name such as "false" or "12345" was also a value.
		return object.Object
	}
	return fields
}

// relateGenerations keeps of each observedGeneration only whether it has caught up.
func relateGenerations(value any, generation int64) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			relateGenerations(item, generation)
		}
	case map[string]any:
		for key, field := range value {
			switch {
			case key != "observedGeneration":
				relateGenerations(field, generation)
			case field == generation:
				value[key] = "<current>"
			default:
				value[key] = "<behind>"
			}
		}
	}
}
