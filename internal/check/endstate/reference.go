// Package endstate compares the objects that a run ends with to those of undisturbed runs,
// and ignores whatever those runs disagree on.
package endstate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// Problem is what is wrong with an object.
type Problem string

// The problems of an object.
const (
	Missing Problem = "missing"
	Extra   Problem = "extra"
	Differs Problem = "differs"
)

// Difference is one object that is not as it should be.
type Difference struct {
	Object  trace.Ref `json:"object"`
	Problem Problem   `json:"problem"`
	// Changes lead from what was expected to what was found.
	Changes []trace.Change `json:"changes,omitempty"`
}

// Reference is what undisturbed runs have in common. It needs two of them to know what varies.
type Reference struct {
	runs [][]*unstructured.Unstructured

	stable map[trace.Ref]bool
	want   state
	// optional holds the slots that only some runs fill, and varying the paths on which they disagree.
	optional map[trace.Ref]bool
	varying  map[trace.Ref][]string
}

// Add takes in the end state of another undisturbed run.
func (r *Reference) Add(objects []*unstructured.Unstructured) {
	r.runs = append(r.runs, objects)
	seen := map[trace.Ref]int{}
	r.stable = map[trace.Ref]bool{}
	for _, object := range slices.Concat(r.runs...) {
		ref := RefOf(object)
		seen[ref]++
		r.stable[ref] = seen[ref] == len(r.runs)
	}

	r.want, r.optional, r.varying = stateOf(objects, r.stable, nil), map[trace.Ref]bool{}, map[trace.Ref][]string{}
	for _, run := range r.runs[:len(r.runs)-1] {
		other := stateOf(run, r.stable, r.want)
		for _, slot := range slots(r.want, other) {
			wanted, found := r.want[slot].fields, other[slot].fields
			if wanted == nil || found == nil {
				r.optional[slot] = true
				continue
			}
			for _, change := range trace.Diff(wanted, found) {
				r.varying[slot] = append(r.varying[slot], scopeOf(change))
			}
		}
	}
}

// scopeOf returns the path below which nothing can be compared. An entry that only one run has
// may have a key that is made up anew each time, so the doubt covers its neighbours.
func scopeOf(change trace.Change) string {
	path := change.Path
	if change.Old != nil && change.New != nil {
		return path
	}
	if bracket := strings.LastIndex(path, "["); bracket > 0 {
		return path[:bracket]
	}
	if dot := strings.LastIndex(path, "."); dot > 0 && !slices.Contains([]string{"metadata", "spec", "status"}, path[:dot]) {
		return path[:dot]
	}
	return path
}

// Within reports whether path is scope, or a path below it.
func Within(path, scope string) bool {
	rest, found := strings.CutPrefix(path, scope)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Stable reports whether every undisturbed run has an object of this name.
func (r *Reference) Stable(object trace.Ref) bool { return r.stable[object] }

// Compare returns how objects differ from the undisturbed end state.
func (r *Reference) Compare(objects []*unstructured.Unstructured) []Difference {
	got := stateOf(objects, r.stable, r.want)
	var differences []Difference
	for _, slot := range slots(r.want, got) {
		wanted, found := r.want[slot], got[slot]
		switch {
		case r.optional[slot]:
		case found.fields == nil:
			differences = append(differences, r.missing(wanted))
		case wanted.fields == nil:
			differences = append(differences, Difference{Object: found.ref, Problem: Extra})
		default:
			if changes := r.changes(slot, wanted, found); len(changes) > 0 {
				differences = append(differences, Difference{found.ref, Differs, changes})
			}
		}
	}
	return differences
}

// CompareTo returns where objects fall short of goal, the end state of a fresh start with another spec. It looks
// only at what that spec makes different, because an object that has had other specs may rightly remember them.
func (r *Reference) CompareTo(goal, objects []*unstructured.Unstructured) []Difference {
	want := stateOf(goal, r.stable, r.want)
	got := stateOf(objects, r.stable, want)
	var differences []Difference
	for _, slot := range slots(want) {
		before, wanted, found := r.want[slot], want[slot], got[slot]
		switch {
		case r.optional[slot]:
		case found.fields == nil:
			differences = append(differences, r.missing(wanted))
		case before.fields != nil:
			follows := r.changes(slot, before, wanted)
			changes := slices.DeleteFunc(r.changes(slot, wanted, found), func(change trace.Change) bool {
				return !slices.ContainsFunc(follows, func(f trace.Change) bool { return Within(change.Path, f.Path) || Within(f.Path, change.Path) })
			})
			if len(changes) > 0 {
				differences = append(differences, Difference{found.ref, Differs, changes})
			}
		}
	}
	return differences
}

// missing puts a star for the end of a name that varies, since it is that of another run.
func (r *Reference) missing(wanted normal) Difference {
	object := wanted.ref
	if !r.stable[object] {
		object.Name = object.Name[:strings.LastIndex(object.Name, "-")+1] + "*"
	}
	return Difference{Object: object, Problem: Missing}
}

func (r *Reference) changes(slot trace.Ref, from, to normal) []trace.Change {
	return slices.DeleteFunc(trace.Diff(from.fields, to.fields), func(change trace.Change) bool {
		// The order of named items, such as conditions, is that in which they first came up.
		return strings.Contains(change.Path, "[*].") ||
			slices.ContainsFunc(r.varying[slot], func(scope string) bool { return Within(change.Path, scope) })
	})
}

func slots(states ...state) []trace.Ref {
	var all []trace.Ref
	for _, s := range states {
		all = slices.AppendSeq(all, maps.Keys(s))
	}
	slices.SortFunc(all, func(a, b trace.Ref) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.Group, b.Group))
	})
	return slices.Compact(all)
}

// Wanted is an object of the undisturbed end state, as it is compared.
type Wanted struct {
	Ref     trace.Ref
	Content *unstructured.Unstructured
	// Varying are the paths that are not compared, and Optional says that none is.
	Varying  []string
	Optional bool
}

// Wanted returns copies of the objects of the last undisturbed run.
func (r *Reference) Wanted() (objects []Wanted) {
	for _, slot := range slots(r.want) {
		content := (&unstructured.Unstructured{Object: r.want[slot].fields}).DeepCopy()
		for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp"} {
			unstructured.RemoveNestedField(content.Object, "metadata", field)
		}
		varying := slices.Compact(slices.Sorted(slices.Values(r.varying[slot])))
		objects = append(objects, Wanted{r.want[slot].ref, content, varying, r.optional[slot]})
	}
	return objects
}
