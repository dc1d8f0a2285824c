package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// quietPeriod is how long nothing is written before an object counts as settled.
	quietPeriod = 2 * time.Second
	// recordingLag is how long an entry may take to reach a follower.
	recordingLag = time.Second
	// logLag is how far a line of the log may trail the write that it led to.
	logLag = 100 * time.Millisecond
)

// timeline takes stored entries in order, and adds what can be concluded from them.
type timeline struct {
	tree tree
	// showAll keeps the entries that concern only the cluster itself.
	showAll     bool
	showRoutine bool
	families    map[Ref]*family
	// busy are the families that have not settled.
	busy    []*family
	checked time.Time
	loops   loopDetector
	out     []Entry
}

// family is an object that has no owner, with all that it owns.
type family struct {
	root Ref
	// managed says that it is shown, and touched that the manager has had to do with it.
	managed, touched bool

	// first and last are the times of the writes since it last settled.
	first, last time.Time
	writes      int
	// failure is the manager's last word, if that was one.
	failure *Entry
	// due is the last change that calls for an answer, until there is a sign that the manager has seen it.
	due *Entry

	// unanswered counts the changes by others since the manager's last pass began. cause is the latest.
	unanswered int
	cause      Entry
	// byOthers counts all changes that are not the manager's, and byPeople those that are not the cluster's either.
	byOthers, byPeople int
	pass               pass
}

// pass is what looks like one run of Reconcile.
type pass struct {
	reconcileID string
	began, last time.Time
	// targets are what it has written to, and altered is the last write that had an effect.
	targets []Permission
	altered *Entry
}

func newTimeline(t tree, showAll bool) *timeline {
	return &timeline{tree: t, showAll: showAll, families: map[Ref]*family{}, loops: newLoopDetector()}
}

// take returns the entries that are ready.
func (t *timeline) take() []Entry {
	out := t.out
	t.out = nil
	return out
}

func (t *timeline) add(e Entry) {
	if e.Request != nil && e.Request.Outcome == Routine {
		if t.noteSign(e); t.showRoutine {
			t.out = append(t.out, e)
		}
		return
	}
	t.settle(e.Time)
	t.noteSign(e)
	byManager := e.Log != nil || e.Request != nil && e.Request.Manager
	root := t.tree.root(e.Object)
	if root.Name == "" {
		if byManager || e.Notice != nil || e.Request != nil && e.Request.byPerson() {
			t.out = append(t.out, e)
		}
		return
	}
	f := t.families[root]
	if f == nil {
		f = &family{root: root, managed: t.showAll || root.IsCustom()}
		t.families[root] = f
	}
	f.touched = f.touched || byManager
	if f.managed = f.managed || byManager; !f.managed {
		if e.Request != nil && e.Request.byPerson() {
			t.out = append(t.out, e)
		}
		f.noteChange(e)
		return
	}
	if byManager {
		e.Trigger = f.noteManager(e)
	} else {
		f.noteChange(e)
	}
	t.out = append(t.out, e)
	if e.Request == nil || !byManager && !e.Request.Outcome.Altered() {
		return
	}
	if f.first.IsZero() {
		f.first, t.busy = e.Time, append(t.busy, f)
	}
	f.last = e.Time
	if byManager {
		f.writes++
		if notice := t.loops.observe(e, f); notice != nil {
			t.out = append(t.out, Entry{Object: e.Object, Time: e.Time, Notice: notice})
		}
	}
}

// IsCustom reports whether the kind is not one of Kubernetes's own.
func (r Ref) IsCustom() bool {
	return strings.Contains(r.Group, ".") && !strings.HasSuffix(r.Group, ".k8s.io")
}

// ByCluster reports whether one of Kubernetes' own components made the request.
func (r *Request) ByCluster() bool { return !r.Manager && strings.HasPrefix(r.User, "system:") }

// byPerson reports whether a request came from neither the manager, the cluster nor ctrldev's own housekeeping.
func (r *Request) byPerson() bool {
	return !r.Manager && !r.ByCluster() && !slices.Contains([]string{"ctrldev", "kubeadm", "skaffold"}, r.Actor)
}

func (f *family) noteChange(e Entry) {
	if e.Request == nil || !e.Request.Outcome.Altered() {
		return
	}
	f.byOthers++
	if e.Request.byPerson() {
		f.byPeople++
	}
	// Controllers watch their objects and what those own directly, and seldom anything further down.
	if e.Object.Ref == f.root || slices.Contains(e.Object.Owners, Ref{Group: f.root.Group, Kind: f.root.Kind, Name: f.root.Name}) {
		f.unanswered, f.cause = f.unanswered+1, e
		f.noteDue(e)
	}
}

// noteManager returns a trigger if the entry seems to begin a pass.
func (f *family) noteManager(e Entry) (trigger *Trigger) {
	if e.Log != nil && e.Log.ReconcileID == "" {
		return nil
	}
	if f.beginsPass(e) {
		trigger = f.trigger(e.Time)
		f.pass, f.unanswered, f.failure = pass{began: e.Time}, 0, nil
	}
	f.pass.last = e.Time
	if e.Log != nil {
		f.pass.reconcileID = e.Log.ReconcileID
		if e.Log.Level == "error" {
			f.failure = &e
		}
		return trigger
	}
	f.pass.targets = append(f.pass.targets, e.Permission())
	f.failure = nil
	if outcome := e.Request.Outcome; outcome.Altered() {
		f.pass.altered = &e
	} else if outcome.Failure() && !e.Request.isExpected() {
		f.failure = &e
	}
	return trigger
}

// isExpected reports a failure that only says that the object is as the request would have it.
func (r *Request) isExpected() bool {
	return r.Verb == "delete" && r.Code == 404 || r.Verb == "create" && r.Outcome == Conflict
}

func (f *family) beginsPass(e Entry) bool {
	switch p := f.pass; {
	case e.Log != nil && p.reconcileID != "":
		return e.Log.ReconcileID != p.reconcileID
	case e.Time.Sub(p.last) > quietPeriod:
		return true
	case e.Log != nil:
		return len(p.targets) == 0 || f.unanswered > 0 && e.Time.Sub(p.last) > logLag
	default:
		return slices.Contains(p.targets, e.Permission()) || f.unanswered > 0 && f.cause.Time.Sub(p.last) > logLag
	}
}

func (f *family) trigger(now time.Time) *Trigger {
	switch own := f.pass.altered; {
	case f.unanswered > 0:
		message := f.cause.Request.Actor + "'s " + f.cause.describeRequest()
		if f.unanswered > 1 {
			message += fmt.Sprintf(", the last of %d changes", f.unanswered)
		}
		return &Trigger{Cause: "change", ID: f.cause.ID, Message: message}
	case f.failure != nil:
		return &Trigger{Cause: "retry", ID: f.failure.ID, Message: "a retry after the failure"}
	case own != nil && now.Sub(own.Time) <= quietPeriod:
		return &Trigger{Cause: "own-write", ID: own.ID, Message: "the manager's own " + own.describeRequest()}
	case now.Sub(f.last) <= quietPeriod:
		return &Trigger{Cause: "change", Message: "one of the last changes, which came during the previous reconcile or reached the cache late"}
	default:
		return &Trigger{Cause: "unseen", Message: "a start of the manager, a timer, or an object that this one does not own"}
	}
}

// idle is called when a follower has nothing new.
func (t *timeline) idle(now time.Time) { t.settle(now.Add(-recordingLag)) }

// settle closes the families that have been quiet until now.
func (t *timeline) settle(now time.Time) {
	// With many busy families, a look for each entry would take too long.
	if now.Sub(t.checked) < logLag {
		return
	}
	t.checked = now
	var notices []Entry
	t.busy = slices.DeleteFunc(t.busy, func(f *family) bool {
		if now.Sub(f.last) <= quietPeriod {
			return false
		}
		notice := f.notice(Settled, "settled after %s")
		if f.due != nil {
			notice = f.silence()
		} else if f.failure != nil {
			notice = f.notice(Unsettled, "fell quiet after %s, at a failure")
		}
		notices = append(notices, Entry{Object: Object{Ref: f.root}, Time: f.last.Add(quietPeriod), Notice: notice})
		f.first, f.writes = time.Time{}, 0
		return true
	})
	slices.SortStableFunc(notices, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	t.out = append(t.out, notices...)
}

// finish ends a timeline that is complete up to the given time.
func (t *timeline) finish(end time.Time) {
	t.checked = time.Time{}
	t.settle(end)
	for _, f := range t.busy {
		notice := f.notice(Unsettled, "has not settled yet, after %s")
		t.out = append(t.out, Entry{Object: Object{Ref: f.root}, Time: cmp.Or(end, f.last), Notice: notice})
	}
}

func (f *family) took() time.Duration { return f.last.Sub(f.first).Round(time.Millisecond) }

func (f *family) notice(kind NoticeType, format string) *Notice {
	took := f.took()
	message := fmt.Sprintf("%s %s; writes by the manager: %d", f.root, fmt.Sprintf(format, took), f.writes)
	return &Notice{Type: kind, Seconds: took.Seconds(), Message: message}
}
