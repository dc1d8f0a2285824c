package recorder

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// auditEvent is what is needed of a line of the audit log.
type auditEvent struct {
	AuditID, Stage, RequestURI, Verb, UserAgent string

	User, ImpersonatedUser struct{ Username string }
	ObjectRef              struct{ APIGroup, APIVersion, Resource, Subresource, Namespace, Name string }
	ResponseStatus         struct {
		Code    int
		Message string
	}
	RequestObject, ResponseObject json.RawMessage
	Received                      time.Time `json:"requestReceivedTimestamp"`

	response body
	// replayed says that an earlier recorder has stored it.
	replayed bool
	// watched says that it comes from a watch, and seed that it only tells how the object was when that began.
	watched, seed bool
}

// body is an object's JSON, with the fields that every write is judged by.
type body struct {
	json []byte

	APIVersion, Kind string
	Metadata         struct {
		Name, Namespace, ResourceVersion string
		UID                              types.UID
		DeletionTimestamp                string
		DeletionGracePeriodSeconds       int
		Finalizers                       []string
		OwnerReferences                  []metav1.OwnerReference
	}
}

// parseBody returns an empty body for what is no object, such as a JSON patch.
func parseBody(text []byte) body {
	b := body{json: text}
	if len(text) == 0 || json.Unmarshal(text, &b) != nil {
		return body{}
	}
	return b
}

// version orders the states of an object. It is 0 if there is none.
func (b body) version() uint64 {
	version, _ := strconv.ParseUint(b.Metadata.ResourceVersion, 10, 64)
	return version
}

// awaitsRemoval reports whether a deleted object is still there.
func (b body) awaitsRemoval() bool {
	m := b.Metadata
	return m.DeletionTimestamp != "" && (len(m.Finalizers) > 0 || m.DeletionGracePeriodSeconds > 0)
}

func (b body) owners() []trace.Ref {
	var owners []trace.Ref
	for _, owner := range b.Metadata.OwnerReferences {
		ref := trace.Ref{Group: groupOf(owner.APIVersion), Kind: owner.Kind, Name: owner.Name}
		if owner.Controller != nil && *owner.Controller {
			owners = slices.Insert(owners, 0, ref)
		} else {
			owners = append(owners, ref)
		}
	}
	return owners
}

func groupOf(apiVersion string) string {
	version, _ := schema.ParseGroupVersion(apiVersion)
	return version.Group
}

// parseAudit returns nil for a line that is damaged, or that repeats another: a request that lasts is logged twice.
func parseAudit(line []byte) *auditEvent {
	event := &auditEvent{}
	if json.Unmarshal(line, event) != nil || event.Received.IsZero() || (event.Stage == "ResponseStarted") != (event.Verb == "watch") {
		return nil
	}
	event.response = parseBody(event.ResponseObject)
	if event.ObjectRef.Resource == "namespaces" {
		event.ObjectRef.Namespace = ""
	}
	return event
}

func (e *auditEvent) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: e.ObjectRef.APIGroup, Version: e.ObjectRef.APIVersion, Resource: e.ObjectRef.Resource}
}

func (e *auditEvent) failed() bool { return e.ResponseStatus.Code >= http.StatusBadRequest }

func (e *auditEvent) dryRun() bool {
	address, err := url.ParseRequestURI(e.RequestURI)
	if err == nil && address.Query().Has("dryRun") {
		return true
	}
	var options metav1.DeleteOptions
	return strings.HasPrefix(e.Verb, "delete") && json.Unmarshal(e.RequestObject, &options) == nil && len(options.DryRun) > 0
}

// routine reports a request that changes no object worth following.
func (e *auditEvent) routine() bool {
	ref := e.ObjectRef
	return ref.Resource == "" ||
		slices.Contains([]string{"get", "list", "watch"}, e.Verb) ||
		slices.Contains([]string{"authentication.k8s.io", "authorization.k8s.io", "coordination.k8s.io"}, ref.APIGroup) ||
		slices.Contains([]string{"attach", "exec", "portforward", "proxy", "token"}, ref.Subresource)
}

func (e *auditEvent) isSecret() bool {
	return e.ObjectRef.APIGroup == "" && e.ObjectRef.Resource == "secrets"
}

func (e *auditEvent) isEvent() bool {
	return e.ObjectRef.Resource == "events" && (e.ObjectRef.APIGroup == "" || e.ObjectRef.APIGroup == "events.k8s.io")
}

func (e *auditEvent) writesSecret() bool { return e.isSecret() && !e.routine() && !e.failed() }

// syncMark is the time in a request from Sync, and 0 for any other.
func (e *auditEvent) syncMark() int64 {
	text, isMark := strings.CutPrefix(e.ObjectRef.Name, syncPrefix)
	if mark, err := strconv.ParseInt(text, 10, 64); isMark && err == nil && e.UserAgent == "ctrldev" {
		return mark
	}
	return 0
}

// actor names the cluster's parts by their users, and people by their programs.
func (e *auditEvent) actor() string {
	user := cmp.Or(e.ImpersonatedUser.Username, e.User.Username)
	switch program, _, _ := strings.Cut(e.UserAgent, "/"); {
	case strings.HasPrefix(user, "system:node:"):
		return "kubelet"
	case user == "system:kube-controller-manager" && strings.Count(e.UserAgent, "/") > 3:
		// Its controllers share the user, and each ends the agent with its name.
		return e.UserAgent[strings.LastIndexAny(e.UserAgent, "/:")+1:]
	case strings.HasPrefix(user, "system:"):
		return user[strings.LastIndex(user, ":")+1:]
	default:
		return cmp.Or(program, user)
	}
}

// inCommitOrder sorts events by when they were received, but the writes of each object by when they took effect.
func inCommitOrder(events []*auditEvent) {
	slices.SortStableFunc(events, func(a, b *auditEvent) int { return a.Received.Compare(b.Received) })
	places := map[types.UID][]int{}
	for i, event := range events {
		// A delete is answered with the object's last state, not with a new one.
		if uid := event.response.Metadata.UID; uid != "" && event.Verb != "delete" {
			places[uid] = append(places[uid], i)
		}
	}
	for _, places := range places {
		writes := make([]*auditEvent, len(places))
		for i, place := range places {
			writes[i] = events[place]
		}
		slices.SortStableFunc(writes, func(a, b *auditEvent) int { return cmp.Compare(a.response.version(), b.response.version()) })
		for i, place := range places {
			events[place] = writes[i]
		}
	}
}
