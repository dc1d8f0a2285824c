package trace

import (
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Query selects entries. The empty one selects all that concerns the manager, its objects or a person's changes.
type Query struct {
	// Kind and Name select an object and all that it owns. Kind is a kind or its plural, in any case,
	// and may be followed by a dot and the group.
	Kind, Name string
	// Namespace is empty for any.
	Namespace string
	// Manager, unless it is nil, leaves out the requests and lines of those with another ManagerName.
	Manager *string
	// Since leaves out what is earlier.
	Since time.Time
	// Last, unless it is 0, leaves out all but that many of the entries that are already stored.
	Last int
	// Routine has Read emit the manager's reads too.
	Routine bool
	// Follow waits for further entries of a live recording.
	Follow bool
	// CaughtUp, unless it is nil, is called once Read has emitted what was stored. cut says that Last left some out.
	CaughtUp func(cut bool)
}

// ParseObject reads KIND/NAME.
func ParseObject(text string) (Query, error) {
	kind, name, _ := strings.Cut(text, "/")
	if kind == "" || name == "" || strings.Contains(name, "/") {
		return Query{}, failure.Hint(failure.Usage("%q is not KIND/NAME", text), "name an object as in deployment/web, and its namespace with -n")
	}
	return Query{Kind: kind, Name: name}, nil
}

// selection applies a query to stored lines. It judges each object once, and decodes only the lines of those that pass.
type selection struct {
	Query
	tree tree
	// plurals has the resource of each group and kind.
	plurals map[Ref]string
	heads   map[*Object]*head
	// edition changes whenever a verdict might.
	edition int
	// found says that an object of the query's name has been seen.
	found bool
}

type head struct {
	object  *Object
	edition int
	passes  bool
}

func newSelection(q Query) *selection {
	return &selection{Query: q, tree: tree{}, plurals: map[Ref]string{}, heads: map[*Object]*head{}}
}

// learn notes the object of a line. It returns nil if there is none.
func (s *selection) learn(object *Object) *head {
	if known := s.heads[object]; known != nil || object == nil {
		return known
	}
	h := &head{object: object}
	s.heads[object] = h
	s.edition++
	s.tree.add(*object)
	if h.object.Resource != "" {
		s.plurals[Ref{Group: h.object.Group, Kind: h.object.Kind}] = h.object.Resource
	}
	if s.Name != "" && !s.found {
		s.found = s.tree.within(*h.object, s.names)
	}
	return h
}

func (s *selection) names(ref Ref) bool {
	if ref.Name != s.Name || !s.inNamespace(ref) {
		return false
	}
	if ref.Kind == "" {
		// A line of a log need not say what kind of object it means.
		return true
	}
	kind, group, qualified := strings.Cut(strings.ToLower(s.Kind), ".")
	return (!qualified || group == ref.Group) &&
		slices.Contains([]string{strings.ToLower(ref.Kind), s.plurals[Ref{Group: ref.Group, Kind: ref.Kind}]}, kind)
}

func (s *selection) inNamespace(ref Ref) bool {
	return s.Namespace == "" || ref.Namespace == "" || ref.Namespace == s.Namespace
}

// mayPass is false for most of the lines that passes would turn down.
func (s *selection) mayPass(h *head) bool {
	if h.edition != s.edition {
		h.edition, h.passes = s.edition, s.inNamespace(h.object.Ref)
		if s.Name != "" {
			h.passes = h.object.Name == "" && h.passes || s.tree.within(*h.object, s.names)
		}
	}
	return h.passes
}

// passes decides on an entry whose head may pass. A refusal that names no object, such as that of a list or a create,
// could be what holds up any object.
func (s *selection) passes(e Entry) bool {
	switch {
	case e.Time.Before(s.Since):
		return false
	case s.Manager != nil && e.ManagerName != *s.Manager && (e.Log != nil || e.Request != nil && e.Request.Manager):
		return false
	case s.Name == "", e.Notice != nil, s.tree.within(e.Object, s.names):
		return true
	default:
		return e.Request != nil && e.Request.Manager && e.Request.Outcome == Refused
	}
}
