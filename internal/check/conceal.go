package check

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/trace"
)

func isSecret(object trace.Ref) bool { return object.Group == "" && object.Kind == "Secret" }

// masker knows the values of every Secret of this case, also of those that have gone.
func (w *world) masker() *mask.Masker {
	w.mu.Lock()
	defer w.mu.Unlock()
	var secrets mask.Collector
	for _, k := range w.objects {
		secrets.AddObject(k.Unstructured)
	}
	return secrets.Masker()
}

// conceal takes secrets out of all that a report shows of a violation, since CI keeps reports.
func (v *violation) conceal(m *mask.Masker) {
	v.output = m.Text(v.output)
	for _, entry := range v.trace {
		if r := entry.Request; r != nil {
			r.Message, r.Changes = m.Known(r.Message), concealed(m, entry.Object.Ref, r.Changes)
		}
	}
	for i, d := range v.differences {
		v.differences[i].Changes = concealed(m, d.Object, d.Changes)
	}
}

func concealed(m *mask.Masker, object trace.Ref, changes []trace.Change) []trace.Change {
	var safe []trace.Change
	for _, change := range changes {
		hide := func(value any) any {
			if value != nil && isSecret(object) {
				return mask.Redacted
			}
			// The value is part of an object that others still read.
			return m.Value(strings.TrimSuffix(change.Path, `"]`), runtime.DeepCopyJSONValue(value))
		}
		safe = append(safe, trace.Change{Path: change.Path, Old: hide(change.Old), New: hide(change.New)})
	}
	return safe
}
