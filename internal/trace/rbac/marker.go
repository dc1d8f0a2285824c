// Package rbac compares what a manager asked for with what its roles grant.
package rbac

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// lineLimit only keeps a hostile name from filling the screen.
const lineLimit = 1000

// Style is how a project grants permissions.
type Style struct {
	// Rules is for one without Go, whose roles are written by hand.
	Rules bool
}

// Place says where Lines go.
func (s Style) Place() string {
	if s.Rules {
		return "among the rules of the manager's role"
	}
	return "above the reconciler"
}

// Markers returns the comments that make controller-gen grant the permissions.
func Markers(permissions []trace.Permission) []string { return Style{}.Lines(permissions) }

// Lines grant the permissions, one for each resource.
// A read comes with get, list and watch: a cached Get needs the last two, and nothing of it reaches the API server.
func (s Style) Lines(permissions []trace.Permission) []string {
	write := marker
	if s.Rules {
		write = rule
	}
	verbs := map[trace.Permission][]string{}
	for _, p := range permissions {
		verbs[targetOf(p)] = append(verbs[targetOf(p)], neededVerbs(p)...)
	}
	var markers []string
	for target, verbs := range verbs {
		markers = append(markers, write(target, verbs))
	}
	slices.Sort(markers)
	return markers
}

// targetOf keeps of a permission what one marker has only one of.
func targetOf(p trace.Permission) trace.Permission {
	return trace.Permission{Group: p.Group, Resource: p.Resource, URL: p.URL}
}

func neededVerbs(p trace.Permission) []string {
	reads := []string{"get", "list", "watch"}
	if slices.Contains(reads, p.Verb) && p.URL == "" && !strings.Contains(p.Resource, "/") {
		return reads
	}
	// A recorder patches an Event that happens again.
	if p.Resource == "events" && p.Verb == "create" {
		return []string{"create", "patch"}
	}
	return []string{p.Verb}
}

func marker(target trace.Permission, verbs []string) string {
	subject := "groups=" + cmp.Or(target.Group, `""`) + ",resources=" + target.Resource
	if target.URL != "" {
		subject = "urls=" + target.URL
	}
	return term.Shorten("// +kubebuilder:rbac:"+subject+",verbs="+strings.Join(sortVerbs(verbs), ";"), lineLimit)
}

func rule(target trace.Permission, verbs []string) string {
	subject := fmt.Sprintf("apiGroups: [%q], resources: [%q]", target.Group, target.Resource)
	if target.URL != "" {
		subject = fmt.Sprintf("nonResourceURLs: [%q]", target.URL)
	}
	return term.Shorten("- {"+subject+", verbs: ["+strings.ReplaceAll(strings.Join(sortVerbs(verbs), ", "), "*", `"*"`)+"]}", lineLimit)
}

// sortVerbs puts verbs in the order that is usual in markers, without repeats.
func sortVerbs(verbs []string) []string {
	usual := []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
	rank := func(verb string) uint { return uint(slices.Index(usual, verb)) } // others come last
	verbs = slices.Clone(verbs)
	slices.SortFunc(verbs, func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
	return slices.Compact(verbs)
}
