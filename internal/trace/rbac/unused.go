package rbac

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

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
			for _, single := range validation.BreakdownRule(rule) {
				k := key{grant.Role, permissionOf(single)}
				needed[k] = needed[k] || anyCovered(single, grant.Namespace, used)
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

func permissionOf(single rbacv1.PolicyRule) trace.Permission {
	if len(single.NonResourceURLs) > 0 {
		return trace.Permission{Verb: single.Verbs[0], URL: single.NonResourceURLs[0]}
	}
	return trace.Permission{Verb: single.Verbs[0], Group: single.APIGroups[0], Resource: single.Resources[0]}
}

func anyCovered(granted rbacv1.PolicyRule, namespace string, used map[trace.Permission]bool) bool {
	for p := range used {
		asked := rbacv1.PolicyRule{Verbs: []string{p.Verb}, NonResourceURLs: []string{p.URL}}
		if p.URL == "" {
			asked = rbacv1.PolicyRule{Verbs: asked.Verbs, APIGroups: []string{p.Group}, Resources: []string{p.Resource}, ResourceNames: []string{p.Name}}
		}
		if covers, _ := validation.Covers([]rbacv1.PolicyRule{granted}, []rbacv1.PolicyRule{asked}); covers && (namespace == "" || namespace == p.Namespace) {
			return true
		}
	}
	return false
}
