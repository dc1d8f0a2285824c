package readiness

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	// passLength is how long after a failure the manager may still write or log for the same reconcile.
	passLength = time.Second
	// lag is how long an entry may take to arrive, on a busy machine.
	lag = 3 * time.Second
	// persistentAfter is how many failures in a row are no longer bad luck.
	persistentAfter = 3
	// retryLimit is the longest that an informer waits before it tries again.
	retryLimit = time.Minute
	// reconcilerError begins controller-runtime's line for a reconcile that returned an error.
	reconcilerError = "Reconciler error"
)

// staleRead matches the errors that come of a cache which is a moment behind, and that the retry mends.
var staleRead = regexp.MustCompile(`the object has been modified|already exists$|StorageError: invalid object`)

// History remembers the last of what has happened to each object. The zero value is empty, and
// it is safe for concurrent use.
type History struct {
	mu      sync.Mutex
	objects map[trace.Ref]*past
	// general is what went wrong for no object in particular, such as a list that was refused.
	general past
	// watches are the kinds and namespaces that the manager has asked to watch.
	watches []trace.Ref
}

// past is what has happened to one object.
type past struct {
	// handled is the manager's last write or line of log, and edited someone else's last change to the spec.
	handled, edited time.Time
	// wrote is its last write, and reassured the last Event that is no warning.
	wrote, reassured time.Time

	failure, refusal streak
	loop, event      *trace.Entry
}

// streak is a run of failures.
type streak struct {
	first time.Time
	last  *trace.Entry
	count int
}

func (s *streak) add(e trace.Entry) {
	if s.last == nil || e.Time.Sub(s.last.Time) > max(s.nextTry(), retryLimit) {
		*s = streak{first: e.Time}
	}
	s.last, s.count = &e, s.count+1
}

// nextTry is how long after the last failure the next must have shown, since a work queue doubles its pauses.
func (s streak) nextTry() time.Duration { return 2*s.last.Time.Sub(s.first) + lag }

// goesOn is false once a retry must have passed without a word.
func (s streak) goesOn(now time.Time) bool {
	return s.last != nil && now.Sub(s.last.Time) < s.nextTry()
}

// Add takes the entries of a timeline, in order. Events may come in any order, and more than once.
func (h *History) Add(e trace.Entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case e.Request != nil:
		h.addRequest(e)
	case e.Log != nil:
		h.addLog(e)
	case e.Event != nil:
		if p := h.of(e.Object.Ref); e.Event.Type == "Warning" || e.Object.Kind == kindClaim {
			if p.event == nil || !e.Time.Before(p.event.Time) {
				p.event = &e
			}
		} else if e.Time.After(p.reassured) {
			p.reassured = e.Time
		}
	case e.Notice != nil && e.Notice.Type == trace.HotLoop:
		h.of(e.Object.Ref).loop = &e
	}
}

func (h *History) of(ref trace.Ref) *past {
	if ref.Name == "" {
		return &h.general
	}
	if h.objects == nil {
		h.objects = map[trace.Ref]*past{}
	}
	if h.objects[ref] == nil {
		h.objects[ref] = &past{}
	}
	return h.objects[ref]
}

func (h *History) addRequest(e trace.Entry) {
	r := e.Request
	switch {
	case !r.Manager:
		if !r.ByCluster() && slices.ContainsFunc(r.Changes, func(c trace.Change) bool { return strings.HasPrefix(c.Path, "spec") }) {
			h.of(e.Object.Ref).edited = e.Time
		}
	case r.Outcome == trace.Routine:
		watch := trace.Ref{Group: e.Object.Group, Kind: e.Object.Kind, Namespace: e.Object.Namespace}
		if r.Verb == "watch" && !slices.Contains(h.watches, watch) {
			h.watches = append(h.watches, watch)
		}
	case r.Outcome == trace.Refused:
		// A manager carries on without its Events.
		if e.Object.Resource != "events" {
			h.subject(e).refusal.add(e)
		}
	case r.Outcome.Failure():
		if r.Outcome != trace.Conflict && r.Code != http.StatusNotFound && !r.DryRun && e.Object.Resource != "events" {
			h.subject(e).failure.add(e)
		}
	case e.Object.Name != "":
		p := h.of(e.Object.Ref)
		p.handled, p.wrote = e.Time, e.Time
	}
}

// subject is whom a failed request is held against: the owner, as an object that could not be created is not there to judge.
func (h *History) subject(e trace.Entry) *past {
	if len(e.Object.Owners) == 0 {
		if h.objects[e.Object.Ref] == nil {
			return &h.general
		}
		return h.objects[e.Object.Ref]
	}
	owner := e.Object.Owners[0]
	if h.objects[owner] == nil {
		owner.Namespace = e.Object.Namespace
	}
	return h.of(owner)
}

func (h *History) addLog(e trace.Entry) {
	p := h.of(e.Object.Ref)
	failed := e.Log.Level == "error" && !staleRead.MatchString(e.Log.Message)
	if failed {
		p.failure.add(e)
		// A create is refused unread, so only the reconcile's error tells whose child it was.
		if missing := trace.MissingPermissions(e.Log.Message); len(missing) > 0 && endsReconcile(&e) {
			p.refusal.add(trace.Entry{Time: e.Time, Request: &trace.Request{Missing: missing}})
			if last := h.general.refusal.last; p != &h.general && last != nil && last.Request.Verb == "create" && slices.Contains(last.Request.Missing, missing[0]) {
				// It explains no other object, then.
				h.general.refusal = streak{}
			}
		}
	}
	// The rest of a reconcile that has failed, however slow, is no sign of recovery.
	if last := p.failure.last; failed || last == nil || last.Log == nil || last.Log.ReconcileID == "" || last.Log.ReconcileID != e.Log.ReconcileID {
		p.handled = e.Time
	}
}

// recall returns what has happened to an object, and not to an earlier one of its name.
func (h *History) recall(o *Object) past {
	h.mu.Lock()
	defer h.mu.Unlock()
	var p past
	if known := h.objects[o.Ref]; known != nil {
		p = *known
	}
	// A line of a log need not say what kind of object it means.
	if unsure := h.objects[trace.Ref{Namespace: o.Namespace, Name: o.Name}]; unsure != nil && !o.builtIn() {
		p.merge(*unsure)
	}
	for _, s := range []*streak{&p.failure, &p.refusal} {
		if s.last != nil && s.last.Time.Before(o.Created) {
			*s = streak{}
		}
	}
	if p.event != nil && p.event.Time.Before(o.Created) {
		p.event = nil
	}
	if p.handled.Before(o.Created) {
		p.handled = time.Time{}
	}
	return p
}

// merge adds what the manager has done for another object of the same family.
func (p *past) merge(other past) {
	if other.handled.After(p.handled) {
		p.handled = other.handled
	}
	p.failure, p.refusal = later(p.failure, other.failure), later(p.refusal, other.refusal)
}

func later(a, b streak) streak {
	if a.last == nil || b.last != nil && b.last.Time.After(a.last.Time) {
		return b
	}
	return a
}

// stands is false if the manager has come back to the object since, and has not failed again.
func (p past) stands(s streak, now time.Time) bool {
	return s.last != nil && (p.handled.Sub(s.last.Time) < passLength || s.count >= persistentAfter && now.Sub(p.handled) < lag)
}

func (h *History) recallGeneral() past {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.general
}

// watchedIn returns the namespaces in which the manager watches a kind; the empty one stands for all.
// It is not known until some watch has been seen.
func (h *History) watchedIn(o *Object) (namespaces []string, known bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, watch := range h.watches {
		if watch.Group == o.Group && watch.Kind == o.Kind {
			namespaces = append(namespaces, watch.Namespace)
		}
	}
	return namespaces, len(h.watches) > 0
}
