package recorder

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	// stateCapacity, in bytes of JSON, bounds the objects that are kept to compare the next write with.
	stateCapacity = 12 << 20
	// messageLimit is in characters.
	messageLimit = 1000
)

// requests turns audit events into entries.
type requests struct {
	managers []Subject
	vault    *vault
	lookup   lookup
	kinds    map[schema.GroupResource]string
	states   *recent[trace.Ref, body]
}

func newRequests(managers []Subject, vault *vault, lookup lookup) *requests {
	return &requests{
		managers: managers, vault: vault, lookup: lookup, kinds: map[schema.GroupResource]string{},
		states: newRecent[trace.Ref](stateCapacity, func(b body) int { return len(b.json) }),
	}
}

// entries returns what is worth keeping of an event, masked.
func (r *requests) entries(ctx context.Context, event *auditEvent, masker *mask.Masker) []trace.Entry {
	e := r.describe(event)
	request := e.Request
	if event.failed() {
		r.explainFailure(event, e, masker)
	}
	// Someone else's reads and probes of webhooks say nothing about the manager.
	if !request.Manager && (request.DryRun || event.routine() && request.Outcome != trace.Refused) {
		return nil
	}
	e.Object.Kind = r.kindOf(ctx, event)

	switch {
	case request.Outcome == trace.Refused, event.failed() && !event.routine():
		e.Object.Owners = r.ownersOf(event, e.Object.Ref)
	case event.routine(), request.DryRun:
		request.Outcome, request.Message = trace.Routine, ""
	case event.isEvent():
		return eventEntries(event, e, masker)
	case event.Verb == "deletecollection":
		return r.deleteEach(event, e)
	case event.isSecret():
		r.judgeSecret(event, &e)
		request.Changes, request.Omitted = concealChanges(request.Changes, masker)
	default:
		r.judge(ctx, event, &e)
		request.Changes, request.Omitted = concealChanges(request.Changes, masker)
	}
	return []trace.Entry{e}
}

func (r *requests) describe(event *auditEvent) trace.Entry {
	ref := event.ObjectRef
	name, byManager := r.managerOf(event)
	request := &trace.Request{
		Verb: event.Verb, Version: ref.APIVersion, Subresource: ref.Subresource, DryRun: event.dryRun(), Code: event.ResponseStatus.Code,
		User: cmp.Or(event.ImpersonatedUser.Username, event.User.Username), Actor: event.actor(), Manager: byManager,
	}
	if request.Manager {
		request.Actor = cmp.Or(name, "manager")
	}
	if ref.Resource == "" {
		request.URL, _, _ = strings.Cut(event.RequestURI, "?")
	}
	object := trace.Object{Ref: trace.Ref{Group: ref.APIGroup, Namespace: ref.Namespace, Name: ref.Name}, Resource: ref.Resource}
	return trace.Entry{Object: object, Time: event.Received, ID: event.AuditID, ManagerName: name, Request: request}
}

// managerOf returns the manager that made a request, if one did. Those that share an account are told apart by their executables.
func (r *requests) managerOf(event *auditEvent) (name string, found bool) {
	program, _, _ := strings.Cut(event.UserAgent, "/")
	for _, m := range r.managers {
		if m.Account.User() == event.User.Username && (!found || manager.Program(m.Name) == program) {
			name, found = m.Name, true
		}
	}
	return name, found
}

func (r *requests) explainFailure(event *auditEvent, e trace.Entry, masker *mask.Masker) {
	request, message := e.Request, event.ResponseStatus.Message
	request.Outcome = trace.FailureOf(request.Code, message)
	switch {
	case request.Outcome == trace.Refused:
		request.Missing = trace.MissingPermissions(message)
	case request.Code == http.StatusForbidden && request.Verb == "patch" && strings.HasSuffix(message, "is forbidden: "):
		// A server-side apply that would create the object is refused without a reason.
		create := e.Permission()
		create.Verb = "create"
		request.Outcome, request.Missing = trace.Refused, []trace.Permission{create}
		message += "applying an object that does not exist needs create"
	case event.isSecret() && (request.Outcome == trace.Rejected || request.Outcome == trace.Failed && request.Code != http.StatusNotFound):
		// The values of a Secret that was never stored are not known, so they could not be masked.
		// A webhook may give its denial any code.
		message = "the reason is not recorded, as it could quote the Secret"
	}
	request.Message = term.Shorten(masker.Text(message), messageLimit)
}

func (r *requests) kindOf(ctx context.Context, event *auditEvent) string {
	resource := event.resource()
	kind := r.kinds[resource.GroupResource()]
	switch {
	case kind != "", resource.Resource == "":
		return kind
	case event.response.APIVersion == resource.GroupVersion().String() && event.response.Metadata.UID != "" && event.ObjectRef.Subresource == "":
		kind = event.response.Kind
	case event.isSecret():
		kind = "Secret"
	default:
		kind = r.lookup.kind(ctx, resource)
	}
	r.kinds[resource.GroupResource()] = kind
	return kind
}

// ownersOf finds the owners of an object that a request has failed to write.
func (r *requests) ownersOf(event *auditEvent, object trace.Ref) []trace.Ref {
	if owners := r.states.get(object).owners(); len(owners) > 0 {
		return owners
	}
	return parseBody(event.RequestObject).owners()
}

// deleteEach has an entry for each object that was in the collection.
func (r *requests) deleteEach(event *auditEvent, whole trace.Entry) []trace.Entry {
	var list struct{ Items []json.RawMessage }
	if json.Unmarshal(event.ResponseObject, &list) != nil {
		whole.Request.Outcome = trace.Deleted
		return []trace.Entry{whole}
	}
	var entries []trace.Entry
	for _, text := range list.Items {
		// These are the objects as they were before, and may lack their kind.
		item, e, request := parseBody(text), whole, *whole.Request
		e.Object.Namespace, e.Object.Name, e.Object.Owners, e.Request = item.Metadata.Namespace, item.Metadata.Name, item.owners(), &request
		if request.Outcome = trace.Deleting; len(item.Metadata.Finalizers) == 0 {
			request.Outcome = trace.Deleted
			r.states.remove(e.Object.Ref)
		}
		entries = append(entries, e)
	}
	if len(entries) == 0 && whole.Request.Manager {
		whole.Request.Outcome = trace.Unchanged
		return []trace.Entry{whole}
	}
	return entries
}

// eventEntries puts an Event on the timeline of the object that it is about. The write itself only shows a permission in use.
func eventEntries(event *auditEvent, write trace.Entry, masker *mask.Masker) (entries []trace.Entry) {
	if write.Request.Manager {
		write.Request.Outcome, write.Object.Name = trace.Routine, ""
		entries = append(entries, write)
	}
	// The fields of both APIs for Events.
	type reference struct{ APIVersion, Kind, Namespace, Name string }
	var written struct {
		InvolvedObject, Regarding               reference
		Type, Reason, Message, Note             string
		ReportingComponent, ReportingController string
		Source                                  struct{ Component string }
		Count                                   int
		Series                                  struct{ Count int }
	}
	if json.Unmarshal(event.ResponseObject, &written) != nil || event.Verb == "delete" {
		return entries
	}
	about := cmp.Or(written.InvolvedObject, written.Regarding)
	if about.Name == "" {
		return entries
	}
	return append(entries, trace.Entry{
		Object: trace.Object{Ref: trace.Ref{Group: groupOf(about.APIVersion), Kind: about.Kind, Namespace: about.Namespace, Name: about.Name}},
		Time:   write.Time, ID: write.ID,
		Event: &trace.Event{
			Type: written.Type, Reason: masker.Text(written.Reason), Count: max(written.Count, written.Series.Count),
			Message: term.Shorten(masker.Text(cmp.Or(written.Message, written.Note)), messageLimit),
			Source:  cmp.Or(written.ReportingController, written.ReportingComponent, written.Source.Component),
		},
	})
}
