package rbac

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// Grant is a role that is bound to the manager's account.
type Grant struct {
	Role string
	// Namespace is where the binding holds, and empty for the whole cluster.
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// unused splits the rules into single permissions, and returns those that cover none of the used ones.
// A wildcard is one permission, which any use keeps.
func unused(grants []Grant, used map[trace.Permission]bool) []Unused {
	type key struct {
		role    string
		granted trace.Permission
	}
	// A role may be bound several times, and repeat a permission for several names.
	needed := map[key]bool{}
	for _, grant := range grants {
		for _, rule := range grant.Rules {
			for _, granted := range permissionsOf(rule) {
				k := key{grant.Role, granted}
				needed[k] = needed[k] || anyCovered(granted, grant.Namespace, rule.ResourceNames, used)
			}
		}
	}
	verbs := map[key][]string{}
	for k, needed := range needed {
		if target := (key{k.role, targetOf(k.granted)}); !needed {
			verbs[target] = append(verbs[target], k.granted.Verb)
		}
	}
	rows := []Unused{}
	for k, verbs := range verbs {
		rows = append(rows, Unused{Role: k.role, Group: k.granted.Group, Resource: k.granted.Resource, URL: k.granted.URL, Verbs: sortVerbs(verbs)})
	}
	slices.SortFunc(rows, func(a, b Unused) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.subject(), b.subject()))
	})
	return rows
}

func permissionsOf(rule rbacv1.PolicyRule) (permissions []trace.Permission) {
	for _, verb := range rule.Verbs {
		for _, url := range rule.NonResourceURLs {
			permissions = append(permissions, trace.Permission{Verb: verb, URL: url})
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				permissions = append(permissions, trace.Permission{Verb: verb, Group: group, Resource: resource})
			}
		}
	}
	return permissions
}

func anyCovered(granted trace.Permission, namespace string, names []string, used map[trace.Permission]bool) bool {
	for p := range used {
		if covers(granted, p) && (namespace == "" || namespace == p.Namespace) && (len(names) == 0 || slices.Contains(names, p.Name)) {
			return true
		}
	}
	return false
}

func covers(granted, p trace.Permission) bool {
	matches := func(pattern, value string) bool { return pattern == value || pattern == rbacv1.VerbAll }
	if !matches(granted.Verb, p.Verb) || (granted.URL == "") != (p.URL == "") {
		return false
	}
	if prefix, wild := strings.CutSuffix(granted.URL, "*"); granted.URL != "" {
		return granted.URL == p.URL || wild && strings.HasPrefix(p.URL, prefix)
	}
	_, subresource, _ := strings.Cut(p.Resource, "/")
	return matches(granted.Group, p.Group) && (matches(granted.Resource, p.Resource) || granted.Resource == "*/"+subresource)
}
