package web

import (
	"cmp"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

// A tree is cut at these sizes, and a cause at so many characters.
const (
	maxChildren = 50
	maxBranches = 500
	causeLimit  = 1000
)

// scene is the objects, with all that it takes to judge them now.
type scene struct {
	*objects
	past *readiness.History
	readiness.Circumstances
}

// survey returns every object, and the world that they make.
func (s scene) survey() (all []*readiness.Object, world *readiness.World) {
	var listedKinds []string
	for _, shelf := range s.allShelves() {
		items, listed := shelf.snapshot()
		if all = append(all, items...); listed {
			listedKinds = append(listedKinds, shelf.kind.Name)
		}
	}
	return all, readiness.NewWorld(all, listedKinds, s.past, s.Circumstances)
}

type resourcesView struct {
	Rows []headline `json:"rows"`
	// Loading is true until each of the project's kinds has been listed.
	Loading bool     `json:"loading,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// progress is the list without its rows, and the project's kinds.
func (s scene) progress() (view resourcesView, custom map[reference]bool) {
	shelves := s.allShelves()
	view, custom = resourcesView{Rows: []headline{}, Loading: len(shelves) == 0, Problem: s.problem()}, map[reference]bool{}
	for _, shelf := range shelves {
		if shelf.kind.custom {
			custom[reference{Group: shelf.kind.Resource.Group, Kind: shelf.kind.Name}] = true
			view.Loading, view.Problem = view.Loading || !shelf.listed(), cmp.Or(view.Problem, shelf.problem())
		}
	}
	return view, custom
}

// list returns the project's custom resources. Their causes are left to the tree, as there may be thousands.
func (s scene) list() resourcesView {
	view, custom := s.progress()
	masker := s.masker()
	all, world := s.survey()
	for _, o := range all {
		if custom[reference{Group: o.Group, Kind: o.Kind}] {
			view.Rows = append(view.Rows, judgedHeadline(o, world.Judge(o.Ref)).concealed(masker))
		}
	}
	slices.SortFunc(view.Rows, headline.compare)
	return view
}

// branch is an object and what it owns.
type branch struct {
	headline
	UID      types.UID `json:"uid"`
	Children []*branch `json:"children,omitempty"`
	// Omitted counts the children that there was no room for.
	Omitted int `json:"omitted,omitempty"`
}

// trunk is the selected object.
type trunk struct {
	*branch
	// Cause is nil if it is ready.
	Cause      *Problem    `json:"cause,omitempty"`
	Generation int64       `json:"generation,omitempty"`
	Observed   int64       `json:"observedGeneration,omitempty"`
	Finalizers []string    `json:"finalizers,omitempty"`
	Conditions []condition `json:"conditions,omitempty"`
	Owners     []*branch   `json:"owners,omitempty"`
}

type condition struct {
	readiness.Condition
	Tone tone `json:"tone,omitempty"`
}

type treeView struct {
	// Root is nil if there is no such object.
	Root    *trunk   `json:"root,omitempty"`
	Loading bool     `json:"loading,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// tree returns the object that query names, with its verdict, its conditions, its owners and what it owns.
func (s scene) tree(query url.Values) treeView {
	masker, wanted := s.masker(), referenceIn(query)
	all, world := s.survey()
	o := world.Object(wanted)
	if masker == nil || o == nil {
		list, _ := s.progress()
		return treeView{Loading: masker == nil || list.Loading, Problem: list.Problem}
	}
	verdict := world.Judge(wanted)
	root := &trunk{branch: grow(o, world, masker), Generation: o.Generation, Observed: o.Observed, Finalizers: o.Finalizers}
	root.headline = judgedHeadline(o, verdict).concealed(masker)
	if verdict.Cause != "" {
		root.Cause = &Problem{Message: term.Shorten(masker.Text(verdict.Cause), causeLimit)}
		if verdict.Hint != "" {
			root.Cause.Next = []string{masker.Known(verdict.Hint)}
		}
	}
	for _, c := range o.Conditions {
		c.Reason, c.Message = masker.Known(c.Reason), masker.Text(c.Message)
		root.Conditions = append(root.Conditions, condition{c, toneOf(c.Means)})
	}
	for _, owner := range all {
		if slices.Contains(o.Owners, owner.UID) {
			root.Owners = append(root.Owners, &branch{headline: judgedHeadline(owner, world.Judge(owner.Ref)).concealed(masker), UID: owner.UID})
		}
	}
	slices.SortFunc(root.Owners, func(a, b *branch) int { return a.compare(b.headline) })
	return treeView{Root: root}
}

// grow goes level by level, so that a cut costs the most distant objects. Owner references may form a circle.
func grow(from *readiness.Object, world *readiness.World, masker *mask.Masker) *branch {
	root := &branch{headline: ownHeadline(from).concealed(masker), UID: from.UID}
	placed := map[types.UID]bool{root.UID: true}
	for queue := []*branch{root}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for _, child := range world.Owned(parent.UID) {
			switch {
			case placed[child.UID]:
			case len(parent.Children) == maxChildren || len(placed) == maxBranches:
				parent.Omitted++
			default:
				placed[child.UID] = true
				parent.Children = append(parent.Children, &branch{headline: ownHeadline(child).concealed(masker), UID: child.UID})
			}
		}
		queue = append(queue, parent.Children...)
	}
	return root
}
