package readiness

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
)

// maxDepth ends the walk through owners that own each other.
const maxDepth = 8

// Circumstances are what the objects do not tell.
type Circumstances struct {
	Now time.Time
	// SimulatedPods says that no container runs.
	SimulatedPods bool
	// ManagerDown, unless it is empty, says why the manager can do nothing now, as in "the manager has exited".
	ManagerDown string
	// Grants is how a refusal is mended.
	Grants rbac.Style
}

// World is a cluster at one moment.
type World struct {
	Circumstances
	history *History
	objects map[trace.Ref]*Object
	owned   map[types.UID][]*Object
	// kinds are those of which some object is known, and so presumably all.
	kinds sets.Set[string]
}

// NewWorld indexes objects, which it does not change. They are all that there are of the listed kinds, even if
// that is none. Only then is one that a pod needs called missing.
func NewWorld(objects []*Object, listed []string, history *History, circumstances Circumstances) *World {
	w := &World{
		Circumstances: circumstances, history: history,
		objects: make(map[trace.Ref]*Object, len(objects)), owned: map[types.UID][]*Object{}, kinds: sets.New(listed...),
	}
	for _, o := range objects {
		w.objects[o.Ref] = o
		w.kinds.Insert(o.Kind)
		for _, owner := range o.Owners {
			w.owned[owner] = append(w.owned[owner], o)
		}
	}
	for _, children := range w.owned {
		slices.SortFunc(children, func(a, b *Object) int { return a.Compare(b.Ref) })
	}
	return w
}

// Object returns nil if there is none of that name.
func (w *World) Object(ref trace.Ref) *Object { return w.objects[ref] }

// Owned returns the objects that name an owner, in order.
func (w *World) Owned(owner types.UID) []*Object { return w.owned[owner] }

// family is an object with all that it owns.
type family struct {
	members []*Object
	// past is what the manager has done for any of them.
	past
	// changed is when one of them last changed.
	changed time.Time
}

func (w *World) familyOf(root *Object) family {
	f := family{members: []*Object{root}, past: w.history.recall(root)}
	seen := map[*Object]bool{root: true}
	for i := 0; i < len(f.members); i++ {
		member := f.members[i]
		p := w.history.recall(member)
		if f.merge(p); member.Changed.After(f.changed) {
			f.changed = member.Changed
		}
		if p.loop != nil && w.Now.Sub(p.wrote) < lag {
			f.loop = p.loop
		} else if member == root {
			f.loop = nil
		}
		for _, child := range w.owned[member.UID] {
			if !seen[child] {
				seen[child], f.members = true, append(f.members, child)
			}
		}
	}
	return f
}

func (f family) has(kind string) bool {
	return slices.ContainsFunc(f.members, func(o *Object) bool { return o.Kind == kind })
}

func (f family) hasReadiness() bool {
	return slices.ContainsFunc(f.members, func(o *Object) bool { return o.Own.State != "" })
}

// lastWordIsWarning reports that no change, Event or quiet reconcile has followed a warning about the root.
func (f family) lastWordIsWarning(now time.Time) bool {
	if f.event == nil || f.reassured.After(f.event.Time) {
		return false
	}
	// An Event's time is in whole seconds.
	end := f.event.Time.Add(passLength + time.Second)
	return f.changed.Before(end) && (f.handled.Before(end) || f.stands(f.failure, now))
}

// trouble is why an object is not ready, as its own status and those below it tell.
type trouble struct {
	Verdict
	at    *Object
	depth int
}

// worse prefers what is stuck, and then what is deep.
func (t trouble) worse(other trouble) bool {
	if other.at == nil || t.at == nil {
		return other.at == nil
	}
	if t.State != other.State {
		return t.State == Stuck
	}
	return t.depth > other.depth
}

// troubleBelow looks at what o owns. The result is empty if all of that is ready.
func (w *World) troubleBelow(o *Object, depth int) (worst trouble) {
	if depth == maxDepth || o.ended && o.Own.State == Ready {
		return worst
	}
	for _, child := range w.owned[o.UID] {
		// What has ended or is leaving holds up only an owner that says it is held up.
		if (child.ended || child.Deleting) && (o.Own.State == Ready || o.Own.State == "" && o.builtIn()) || w.awaitsConsumer(child) {
			continue
		}
		if t := w.troubleOf(child, depth+1); t.worse(worst) {
			worst = t
		}
	}
	return worst
}

func (w *World) troubleOf(o *Object, depth int) trouble {
	if below := w.troubleBelow(o, depth); below.at != nil {
		if o.Own.State == Stuck {
			below.State = Stuck
		}
		return below
	}
	if lacking := w.lackOf(o); lacking.Cause != "" {
		return trouble{lacking, o, depth + 1}
	}
	if o.Own.State == Progressing || o.Own.State == Stuck {
		return trouble{w.ownAccount(o), o, depth}
	}
	return trouble{}
}

// awaitsConsumer reports a claim that is meant to have no volume until a pod uses it.
func (w *World) awaitsConsumer(o *Object) bool {
	if o.Kind != kindClaim {
		return false
	}
	event := w.history.recall(o).event
	return event != nil && event.Event.Reason == "WaitForFirstConsumer"
}

// lackOf names what a pod needs and does not have. A simulated pod is ready without it, where a real one would wait.
func (w *World) lackOf(pod *Object) Verdict {
	pending := pod.Own.Label == "Pending"
	if !pending && (!w.SimulatedPods || pod.ended || pod.Deleting) {
		return Verdict{}
	}
	subject := pod.name() + " is Pending"
	if !pending {
		subject = pod.name() + " could not start on a real node"
	}
	for _, ref := range pod.needs {
		switch needed := w.objects[ref]; {
		case needed == nil && w.kinds.Has(ref.Kind):
			return progressing("%s: %s does not exist", subject, (&Object{Ref: ref}).name())
		case needed != nil && needed.Own.State != Ready && needed.Own.State != "" && pending && !w.awaitsConsumer(needed):
			lacking := w.ownAccount(needed)
			lacking.Cause = subject + ": " + lacking.Cause
			return lacking.hint("see `ctrldev kubectl describe pvc -n %s %s`, and `ctrldev kubectl get storageclasses`", ref.Namespace, ref.Name)
		}
	}
	return Verdict{}
}

// ownAccount is what an object and the last warning about it say.
func (w *World) ownAccount(o *Object) Verdict {
	v := Verdict{State: o.Own.State, Cause: o.name() + " " + o.Own.Detail, Hint: o.Own.hint}
	event := w.history.recall(o).event
	if event != nil && o.Own.State != Stuck && event.Event.Reason != "FailedScheduling" && event.Event.Reason != "ExternalProvisioning" &&
		!containsWords(v.Cause, event.Event.Message) {
		v.Cause += "; its last Event: " + event.Event.Message
	}
	return v
}
