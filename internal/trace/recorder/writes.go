package recorder

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// How many changes of a write are stored, and how many characters of each value.
const (
	maxChanges = 50
	valueLimit = 300
)

// judge says what a successful write did, and keeps the object's new state.
func (r *requests) judge(ctx context.Context, event *auditEvent, e *trace.Entry) {
	request, after := e.Request, event.response
	// The name may have been generated.
	e.Object.Name = cmp.Or(after.Metadata.Name, e.Object.Name)
	before := r.states.get(e.Object.Ref)
	if after.Kind != e.Object.Kind && after.version() != 0 && event.Verb != "delete" && !event.replayed {
		// The answer was a Scale, or metadata alone.
		if whole := r.lookup.stateAt(ctx, event.resource(), e.Object.Ref, after.Metadata.ResourceVersion); whole.json != nil {
			after = whole
		}
	}
	whole := after.Kind == e.Object.Kind && after.version() != 0
	if e.Object.Owners = before.owners(); whole {
		e.Object.Owners = after.owners()
	}

	switch {
	case removes(event, after):
		request.Outcome = trace.Deleted
		r.states.remove(e.Object.Ref)
		if whole && event.Verb != "delete" && before.APIVersion == after.APIVersion {
			request.Changes = trace.Diff(before.fields(), after.fields())
		}
		return
	case request.Code == http.StatusCreated && request.Subresource == "":
		request.Outcome = trace.Created
		// What the cluster makes from a template repeats that template.
		if whole && !request.ByCluster() {
			request.Changes = creationOf(after)
		}
	case before.version() != 0 && before.version() == after.version():
		request.Outcome = trace.Unchanged
	case whole && before.Metadata.UID == after.Metadata.UID && before.version() > after.version():
		// A later write was logged first, and has been credited with this one's changes.
		request.Outcome = trace.Written
		return
	case whole && before.Metadata.UID == after.Metadata.UID:
		request.Outcome, request.Changes = r.compare(ctx, event, e.Object.Ref, before, after)
	default:
		request.Outcome, request.Changes = trace.Written, requestedChanges(event)
	}
	if event.Verb == "delete" && request.Outcome != trace.Unchanged {
		request.Outcome = trace.Deleting
	}
	if whole {
		r.states.put(e.Object.Ref, after)
	} else if after.version() != 0 && request.Outcome != trace.Unchanged {
		// The next write must not be credited with what this one did.
		r.states.remove(e.Object.Ref)
	}
}

// removes reports whether the object is gone after a write, which may be the update that takes off its last finalizer.
func removes(event *auditEvent, after body) bool {
	if after.Kind == "Namespace" {
		// Its own kind of finalizers is taken off through this subresource.
		return event.ObjectRef.Subresource == "finalize" && len(after.Metadata.Finalizers) == 0
	}
	return (event.Verb == "delete" || after.Metadata.DeletionTimestamp != "") && !after.awaitsRemoval()
}

// creationOf lists the fields of a new object, its metadata last.
func creationOf(object body) []trace.Change {
	var content, metadata []trace.Change
	for _, change := range trace.Diff(nil, object.fields()) {
		switch {
		case strings.HasPrefix(change.Path, "metadata.ownerReferences"):
		case strings.HasPrefix(change.Path, "metadata."):
			metadata = append(metadata, change)
		default:
			content = append(content, change)
		}
	}
	return append(content, metadata...)
}

func (r *requests) compare(ctx context.Context, event *auditEvent, object trace.Ref, before, after body) (trace.Outcome, []trace.Change) {
	if event.replayed {
		return trace.Written, nil
	}
	if before.APIVersion != after.APIVersion {
		converted := r.lookup.stateAt(ctx, event.resource(), object, before.Metadata.ResourceVersion)
		if converted.json == nil {
			// Only the metadata is the same in every version.
			return trace.Written, trace.Diff(map[string]any{"metadata": before.fields()["metadata"]}, map[string]any{"metadata": after.fields()["metadata"]})
		}
		before = converted
	}
	changes := trace.Diff(before.fields(), after.fields())
	if event.ObjectRef.Subresource == "status" {
		// This is what a write that is not answered with the object has done, such as a pod's binding.
		changes = slices.DeleteFunc(changes, func(c trace.Change) bool { return strings.HasPrefix(c.Path, "spec.") })
	}
	return trace.Changed, changes
}

// requestedChanges is what can be told of a write without the object.
func requestedChanges(event *auditEvent) []trace.Change {
	var said struct {
		Spec   struct{ Replicas int64 }
		Target struct{ Name string }
	}
	switch {
	case event.ObjectRef.Subresource == "scale" && json.Unmarshal(event.ResponseObject, &said) == nil:
		return []trace.Change{{Path: "spec.replicas", New: said.Spec.Replicas}}
	case event.ObjectRef.Subresource == "binding" && json.Unmarshal(event.RequestObject, &said) == nil:
		return []trace.Change{{Path: "spec.nodeName", New: said.Target.Name}}
	default:
		return nil
	}
}

func (b body) fields() map[string]any {
	var fields map[string]any
	_ = kjson.Unmarshal(b.json, &fields) // parseBody has read it
	return fields
}

// fieldName finds what a value is called: the last key of its path, or the name of the variable whose value it is.
var fieldName = regexp.MustCompile(`([\w-]+)(?:\]\.value|"\]|\[\d+\])?$`)

// concealChanges masks changes and then cuts them to size. The other way round, half of a secret would be left.
func concealChanges(changes []trace.Change, masker *mask.Masker) (kept []trace.Change, omitted int) {
	kept = changes[:min(len(changes), maxChanges)]
	for i, change := range kept {
		var name string
		if match := fieldName.FindStringSubmatch(change.Path); match != nil {
			name = match[1]
		}
		masked := trace.Change{Path: masker.Known(change.Path), Old: masker.Value(name, change.Old), New: masker.Value(name, change.New)}
		kept[i] = masked.Clip(valueLimit)
	}
	return kept, len(changes) - len(kept)
}
