package kinds

import (
	"go/ast"
	"slices"
	"strings"
)

// helperDepth is how many of a project's own functions may lie between naming a kind and asking for it.
const helperDepth = 3

var (
	// questions are the calls that ask a cluster what it serves.
	questions = []string{
		"ServerGroups", "ServerGroupsAndResources", "ServerResources", "ServerResourcesForGroupVersion", "ServerPreferredResources",
		"ServerPreferredNamespacedResources", "ServerSupportsVersion", "IsResourceEnabled",
		"RESTMapping", "RESTMappings", "KindFor", "KindsFor", "ResourceFor", "ResourcesFor", "CustomResourceDefinitions",
	}
	// pardons are the ways to carry on when a request finds no such kind.
	pardons = []string{"IsNoMatchError", "NoKindMatchError", "NoResourceMatchError"}
)

// probes returns, for each group that the code asks the cluster about, the first place that does.
// The answer for one kind is taken to count for its whole group, as it does in most managers.
func (c *code) probes() map[string]string {
	places := map[string]string{}
	c.probing = map[*declaration]bool{}
	record := func(in *declaration, node ast.Node, said words) (found bool) {
		for group := range said.groups {
			if found, c.probing[in] = true, true; places[group] == "" {
				places[group] = c.place(in, node)
			}
		}
		return found
	}
	// helpers ask about whatever they are given.
	helpers := map[*declaration]bool{}
	for range helperDepth {
		known := len(helpers)
		for _, in := range c.declarations {
			for node := range ast.Preorder(in.node) {
				named := true
				switch node := node.(type) {
				case *ast.CallExpr:
					if slices.Contains(questions, strings.TrimSuffix(lastName(node.Fun), "WithContext")) {
						named = record(in, node, c.valueOf(in, node.Args...)) || record(in, node, c.wordsIn(in, true))
					} else if c.callsOneOf(in, node, helpers) {
						named = record(in, node, c.valueOf(in, node.Args...)) || !passesOn(in, node)
					}
				case *ast.SelectorExpr:
					if slices.Contains(pardons, node.Sel.Name) {
						named = record(in, node, c.wordsIn(in, false))
					} else if node.Sel.Name == "CustomResourceDefinition" || node.Sel.Name == "CustomResourceDefinitionList" {
						named = record(in, node, c.wordsIn(in, true))
					}
				}
				// A reconciler that pardons its own requests answers nobody's question.
				if !named && answers(in) {
					helpers[in] = true
				}
			}
		}
		if len(helpers) == known {
			break
		}
	}
	return places
}

func (c *code) callsOneOf(in *declaration, call *ast.CallExpr, functions map[*declaration]bool) bool {
	if len(functions) == 0 {
		return false
	}
	if symbol := in.symbol(call.Fun); symbol.Package != "" {
		return functions[c.named[symbol]]
	}
	return slices.ContainsFunc(c.methods[lastName(call.Fun)], func(method *declaration) bool { return functions[method] })
}

// answers reports whether a function's first result is a bool, or its name says that it looks for something.
func answers(in *declaration) bool {
	function := in.function()
	if function == nil || function.Type.Results.NumFields() == 0 {
		return false
	}
	return lastName(function.Type.Results.List[0].Type) == "bool" || slices.ContainsFunc(
		[]string{"exist", "availab", "installed", "present", "detect", "support"},
		func(word string) bool { return strings.Contains(strings.ToLower(in.name), word) })
}

// passesOn reports whether a call is given one of its function's parameters.
func passesOn(in *declaration, call *ast.CallExpr) bool {
	function := in.function()
	if function == nil {
		return false
	}
	for node := range ast.Preorder(call) {
		for _, parameter := range function.Type.Params.List {
			if slices.ContainsFunc(parameter.Names, func(name *ast.Ident) bool { return name.Name == lastName(node) }) {
				return true
			}
		}
	}
	return false
}
