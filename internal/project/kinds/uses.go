package kinds

import (
	"go/ast"
	"slices"
	"strings"
)

// use is a place in the code that names a kind.
type use struct {
	group, version, name string
	place                string
	watch                bool
	// guard is the condition that keeps a manager from getting there, if one does.
	guard string
}

// watched gives, for each call that starts an informer, which of its arguments is the kind.
var watched = map[string]int{"For": 0, "Owns": 0, "Watches": 0, "WatchesMetadata": 0, "Kind": 1, "IndexField": 1, "GetInformer": 1}

// uses returns the places that make, declare or watch an object of one of the groups.
// Their names are candidates: most strings near a group are no kind of it.
func (c *code) uses() (uses []use) {
	for _, in := range c.declarations {
		add := func(node ast.Node, said words, watch bool) {
			for group := range said.groups {
				found := use{group: group, version: said.version(group), place: c.place(in, node), watch: watch, guard: c.guard(in, node, watch, callerDepth)}
				for _, found.name = range said.names {
					uses = append(uses, found)
				}
			}
		}
		object := func(typ ast.Expr) {
			if pkg := c.apis[in.file.SymbolOf(typ).Package]; pkg != nil {
				if kind := pkg.kindIn(lastName(typ)); kind != "" && strings.TrimSuffix(lastName(typ), "List") == kind {
					add(typ, words{groups: map[string]string{pkg.group: pkg.version}, names: []string{kind}}, false)
				}
			}
		}
		untyped := false
		for node := range ast.Preorder(in.node) {
			switch node := node.(type) {
			case *ast.CompositeLit:
				object(node.Type)
				switch lastName(node.Type) {
				case "GroupVersionKind", "GroupVersionResource":
					add(node, c.valueOf(in, node), false)
				case "Unstructured":
					untyped = true
				}
			case *ast.ValueSpec:
				object(node.Type)
			case *ast.CallExpr:
				name := lastName(node.Fun)
				if i, watches := watched[name]; watches && i < len(node.Args) {
					add(node.Args[i], c.valueOf(in, node.Args[i]), true)
				} else if name == "new" && len(node.Args) == 1 {
					object(node.Args[0])
				} else if name == "WithKind" || name == "WithResource" || name == "FromAPIVersionAndKind" {
					add(node, c.valueOf(in, node), false)
				}
				untyped = untyped || name == "SetAPIVersion"
			}
		}
		if untyped {
			said := c.wordsIn(in, true)
			// Plurals here are fields, such as a route's "gateways".
			said.names = slices.DeleteFunc(said.names, func(name string) bool { return name == strings.ToLower(name) && !apiVersion.MatchString(name) })
			add(in.node, said, false)
		}
	}
	return uses
}
