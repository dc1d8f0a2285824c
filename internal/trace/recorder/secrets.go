package recorder

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// judgeSecret is judge for a Secret, of which the audit log has no body. It names the keys that changed, and no value.
func (r *requests) judgeSecret(event *auditEvent, e *trace.Entry) {
	request := e.Request
	before, after := r.vault.take(event)
	old, current := secretBody(before), secretBody(after)
	e.Object.Name, e.Object.Owners = cmp.Or(e.Object.Name, current.Metadata.Name), current.owners()
	switch {
	case removes(event, current):
		request.Outcome = trace.Deleted
		return
	case event.Verb == "delete":
		request.Outcome = trace.Deleting
	case request.Code == http.StatusCreated:
		request.Outcome, request.Changes = trace.Created, creationOf(current)
	case before == nil || after == nil:
		request.Outcome = trace.Written
	case before == after:
		request.Outcome = trace.Unchanged
	default:
		request.Outcome, request.Changes = trace.Changed, trace.Diff(old.fields(), current.fields())
	}
	hide := func(value any) any {
		if value == nil {
			return nil
		}
		return mask.Redacted
	}
	for i, change := range request.Changes {
		// Tools keep copies of a Secret's data in its annotations.
		if strings.HasPrefix(change.Path, "data") || strings.HasPrefix(change.Path, "metadata.annotations") {
			request.Changes[i].Old, request.Changes[i].New = hide(change.Old), hide(change.New)
		}
	}
}

func secretBody(secret *corev1.Secret) body {
	if secret == nil {
		return body{}
	}
	text, _ := json.Marshal(secret) // it came from the API server
	return parseBody(text)
}
