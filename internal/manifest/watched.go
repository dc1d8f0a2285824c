package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var (
	watchVariable = regexp.MustCompile(`^(?:\w+_)?WATCH(?:ED)?_NAMESPACES?$`)
	watchFlag     = regexp.MustCompile(`^--?watch(?:ed)?-namespaces?=([a-z0-9,-]+)$`)
)

// SampleNamespace is where a sample that names no namespace must go for the manager to see it.
func (p *Plan) SampleNamespace() string {
	watched := p.toldToWatch()
	if len(watched) == 0 {
		watched = p.allowedToWatch()
	}
	if len(watched) == 0 || slices.Contains(watched, metav1.NamespaceDefault) {
		return metav1.NamespaceDefault
	}
	return watched[0]
}

func (p *Plan) toldToWatch() []string {
	var list string
	for _, variable := range p.Manager().Env {
		if !watchVariable.MatchString(variable.Name) {
			continue
		}
		if list = variable.Value; variable.ValueFrom != nil && variable.ValueFrom.FieldRef != nil && variable.ValueFrom.FieldRef.FieldPath == "metadata.namespace" {
			list = p.Deployment.Namespace
		}
	}
	for _, arg := range p.Manager().Args {
		if match := watchFlag.FindStringSubmatch(arg); match != nil {
			list = match[1]
		}
	}
	if strings.ContainsAny(list, "*$") {
		return nil
	}
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}

// allowedToWatch returns the namespaces to which the manager's rights on the project's kinds are confined, if they are.
func (p *Plan) allowedToWatch() (namespaces []string) {
	groups := []string{"*"}
	for _, object := range p.Objects {
		if group, _, _ := unstructured.NestedString(object.Object, "spec", "group"); object.GetKind() == KindCRD {
			groups = append(groups, group)
		}
	}
	for _, object := range p.Objects {
		if object.GetKind() != "RoleBinding" && object.GetKind() != "ClusterRoleBinding" {
			continue
		}
		binding, err := Decode[rbacv1.RoleBinding](object)
		if err != nil || !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Name == p.ServiceAccount() }) {
			continue
		}
		// A role that is not known, or is aggregated from others, may allow anything.
		allows := true
		if found := cmp.Or(p.Objects.Find(binding.RoleRef.Kind, binding.Namespace, binding.RoleRef.Name), p.findClusterRole(binding.RoleRef)); found != nil {
			role, err := Decode[rbacv1.ClusterRole](found)
			allows = err != nil || role.AggregationRule != nil || slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
				return slices.ContainsFunc(rule.APIGroups, func(group string) bool { return slices.Contains(groups, group) })
			})
		} else if object.GetKind() == "RoleBinding" {
			allows = false
		}
		if allows && object.GetKind() == "ClusterRoleBinding" {
			return nil
		} else if allows {
			namespaces = append(namespaces, cmp.Or(binding.Namespace, p.Deployment.Namespace))
		}
	}
	return namespaces
}

func (p *Plan) findClusterRole(ref rbacv1.RoleRef) *unstructured.Unstructured {
	for _, object := range p.Objects {
		if object.GetKind() == "ClusterRole" && ref.Kind == "ClusterRole" && object.GetName() == ref.Name {
			return object
		}
	}
	return nil
}
