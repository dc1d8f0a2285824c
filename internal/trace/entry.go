// Package trace is the timeline of what happened to a cluster's objects: its entries, their storage, and what
// can be concluded from them.
package trace

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Entry is one moment of a timeline. Exactly one of Request, Event, Log and Notice is set.
// Its JSON is both the stored format and the output of `trace -o json`, so fields are only ever added.
type Entry struct {
	// Object comes first and Time second: a reader picks lines by this head, without decoding the rest.
	Object Object    `json:"object"`
	Time   time.Time `json:"time"`
	// ID tells the entries of one source apart. That of a request is its audit ID.
	ID string `json:"id,omitempty"`
	// ManagerName says which manager a request or a line is from, unless that is the main one.
	ManagerName string `json:"managerName,omitempty"`

	Request *Request `json:"request,omitempty"`
	Event   *Event   `json:"event,omitempty"`
	Log     *Log     `json:"log,omitempty"`
	Notice  *Notice  `json:"notice,omitempty"`

	// Trigger is set on what looks like the start of a reconcile. It is concluded on reading, and never stored.
	Trigger *Trigger `json:"likelyTrigger,omitempty"`
}

// Ref names an object in whatever API version.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// String is "Kind namespace/name", without the parts that are empty.
func (r Ref) String() string {
	return strings.TrimSpace(r.Kind + " " + strings.Trim(r.Namespace+"/"+r.Name, "/"))
}

// Compare orders by kind, and then by name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Group, other.Group), cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name))
}

// Object is what an entry is about. It has no name if that is a collection, or a create that was refused unread.
type Object struct {
	Ref
	// Resource is the plural name in the API's paths.
	Resource string `json:"resource,omitempty"`
	// Owners have no namespace, as in an owner reference. The controlling one is first.
	Owners []Ref `json:"owners,omitempty"`
}

// Request is a request to the API server, and what came of it.
type Request struct {
	// Verb is as RBAC knows it. A server-side apply is a patch.
	Verb        string `json:"verb"`
	Version     string `json:"version,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	// URL is the path of a request that is not for a resource.
	URL    string `json:"url,omitempty"`
	DryRun bool   `json:"dryRun,omitempty"`

	User string `json:"user,omitempty"`
	// Actor is a short name for who asked: "manager", "kubectl", "deployment-controller".
	Actor string `json:"actor"`
	// Manager says that the project's manager asked.
	Manager bool `json:"manager,omitempty"`

	Code    int     `json:"code"`
	Outcome Outcome `json:"outcome"`
	// Message is the API server's reason for a failure.
	Message string `json:"message,omitempty"`
	// Missing is what RBAC would have had to grant, if the outcome is Refused.
	Missing []Permission `json:"missing,omitempty"`

	Changes []Change `json:"changes,omitempty"`
	// Omitted counts the changes that were too many to keep.
	Omitted int `json:"omitted,omitempty"`
}

// Outcome is what a request did.
type Outcome string

// The outcomes of requests that succeeded.
const (
	Created Outcome = "created"
	Changed Outcome = "changed"
	// Unchanged is a write after which the object was as before.
	Unchanged Outcome = "unchanged"
	// Written is a write whose effect is not known, as when the object's earlier state is not.
	Written Outcome = "written"
	// Deleting is a delete that waits for finalizers or a grace period.
	Deleting Outcome = "deleting"
	Deleted  Outcome = "deleted"
	// Routine is a read, a heartbeat or a review. It shows that a permission is used, and is left out of timelines.
	Routine Outcome = "routine"
)

// The outcomes of requests that failed.
const (
	Conflict Outcome = "conflict"
	// Refused is for lack of a permission.
	Refused Outcome = "refused"
	// Rejected is by an admission webhook or policy, or for want of a webhook's answer.
	Rejected Outcome = "rejected"
	Failed   Outcome = "failed"
)

// Altered reports whether watchers of the object may have been told of something.
func (o Outcome) Altered() bool {
	return slices.Contains([]Outcome{Created, Changed, Written, Deleting, Deleted}, o)
}

// Failure reports whether the request was answered with an error.
func (o Outcome) Failure() bool {
	return slices.Contains([]Outcome{Conflict, Refused, Rejected, Failed}, o)
}

// FailureOf names the outcome of a request that the API server answered with this error.
func FailureOf(code int, message string) Outcome {
	switch {
	case strings.Contains(message, `admission webhook "`), strings.Contains(message, "failed calling webhook"),
		strings.Contains(message, "ValidatingAdmissionPolicy '"):
		return Rejected
	case code == http.StatusForbidden && len(MissingPermissions(message)) > 0:
		return Refused
	case code == http.StatusConflict:
		return Conflict
	default:
		return Failed
	}
}

// Event is a Kubernetes Event about the entry's object.
type Event struct {
	// Type is Normal or Warning.
	Type    string `json:"type,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Source  string `json:"source,omitempty"`
	Count   int    `json:"count,omitempty"`
}

// Log is a line of the manager's log.
type Log struct {
	// Level is debug, info, warn or error, and empty for a line of no known format.
	Level       string `json:"level,omitempty"`
	Controller  string `json:"controller,omitempty"`
	ReconcileID string `json:"reconcileID,omitempty"`
	// Message includes the line's error and its other fields.
	Message string `json:"message"`
}

// Notice is something that ctrldev has to say about the timeline.
type Notice struct {
	Type    NoticeType `json:"type"`
	Message string     `json:"message"`
	// Seconds is how long the object took to settle, or to fall quiet.
	Seconds float64 `json:"seconds,omitempty"`
	// Fields are those that a hot loop keeps changing.
	Fields []string `json:"fields,omitempty"`
}

// NoticeType is what a Notice is about.
type NoticeType string

// The types of notices.
const (
	// Settled says that the writes to an object, and to all that it owns, have stopped.
	Settled NoticeType = "settled"
	// Unsettled says that they go on, or that they stopped at a failure.
	Unsettled NoticeType = "unsettled"
	// Unanswered says that they have stopped with no sign that the manager saw a change that calls for an answer.
	Unanswered NoticeType = "unanswered"
	HotLoop    NoticeType = "hot-loop"
	// Dropped says that a part of the timeline is missing.
	Dropped NoticeType = "dropped"
)

// Trigger is a guess at why a reconcile ran. The work queue merges events, and reads from a cache leave no trace.
type Trigger struct {
	// Cause is "change", "own-write", "retry" or "unseen".
	Cause string `json:"cause"`
	// ID is that of the entry that is taken for the cause.
	ID      string `json:"id,omitempty"`
	Message string `json:"message"`
}
