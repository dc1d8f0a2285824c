package trace

import (
	"slices"
	"strings"
)

// noteDue keeps a change that the manager ought to answer. e is to the root, or to a child of that.
func (f *family) noteDue(e Entry) {
	r, toRoot := e.Request, e.Object.Ref == f.root
	switch {
	case toRoot && (r.Outcome == Deleted || r.Subresource == "status" && !r.byPerson()):
		// The object is gone, or is another controller's.
		f.due = nil
	case toRoot && f.root.IsCustom():
		if r.Outcome == Created || r.Outcome == Deleting || r.changesContent() {
			f.due = &e
		}
	case f.touched && r.byPerson():
		if r.Outcome == Deleted || r.Outcome == Deleting || r.changesContent() {
			f.due = &e
		}
	}
}

// changesContent is false of labels, annotations and status, which a controller may well pass over.
func (r *Request) changesContent() bool {
	return r.Outcome == Changed && slices.ContainsFunc(r.Changes, func(c Change) bool {
		top, _, _ := strings.Cut(c.Path, ".")
		return top != "metadata" && top != "status"
	})
}

// noteSign takes whatever shows that the manager has looked at an object: a request, a line of its log, or an Event.
func (t *timeline) noteSign(e Entry) {
	switch {
	case e.Object.Name == "":
	case e.Log != nil && e.Object.Kind == "":
		// Such a line does not say what kind of object it means.
		for _, f := range t.busy {
			if f.root.Namespace == e.Object.Namespace && f.root.Name == e.Object.Name {
				f.due = nil
			}
		}
	case e.Log != nil, e.Request != nil && e.Request.Manager, e.Event != nil && e.Object.IsCustom():
		if f := t.families[t.tree.root(e.Object)]; f != nil {
			f.due = nil
		}
	}
}

// silence is the notice of a family whose last change has had no answer. That need not be a fault: a
// manager that finds all well, and logs nothing, leaves no trace either.
func (f *family) silence() *Notice {
	message := "no sign that the manager saw " + f.due.Request.Actor + "'s " + f.due.describeRequest() +
		": it has written and logged nothing about " + f.root.String() + " since"
	return &Notice{Type: Unanswered, Seconds: f.took().Seconds(), Message: message}
}
