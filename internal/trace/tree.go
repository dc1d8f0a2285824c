package trace

import (
	"slices"
)

// maxDepth ends the walk through owners that own each other.
const maxDepth = 16

// tree knows who owns whom. Objects are known by name, so one that is deleted and made again stays the same.
// An owner is never forgotten: what happens to an orphan is still of interest.
type tree map[Ref][]Ref

func (t tree) add(object Object) {
	if object.Name == "" {
		return
	}
	known := t[object.Ref]
	for _, owner := range object.Owners {
		if !slices.Contains(known, owner) {
			known = append(known, owner)
		}
	}
	t[object.Ref] = known
}

// place finds an owner, which is in its dependent's namespace or in none.
func (t tree) place(owner, dependent Ref) Ref {
	if _, clusterScoped := t[owner]; !clusterScoped {
		owner.Namespace = dependent.Namespace
	}
	return owner
}

// root follows the first owner of each object to one that has none.
func (t tree) root(object Object) Ref {
	ref, owners := object.Ref, object.Owners
	if len(owners) == 0 {
		owners = t[ref]
	}
	for depth := 0; len(owners) > 0 && depth < maxDepth; depth++ {
		ref = t.place(owners[0], ref)
		owners = t[ref]
	}
	return ref
}

// within reports whether the object, or one that owns it, matches.
func (t tree) within(object Object, matches func(Ref) bool) bool {
	lineage := []Ref{object.Ref}
	for i := 0; i < len(lineage); i++ {
		if matches(lineage[i]) {
			return true
		}
		owners := t[lineage[i]]
		if i == 0 {
			owners = slices.Concat(owners, object.Owners)
		}
		for _, owner := range owners {
			if owner = t.place(owner, lineage[i]); !slices.Contains(lineage, owner) {
				lineage = append(lineage, owner)
			}
		}
	}
	return false
}
