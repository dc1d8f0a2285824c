package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

var (
	watchVariable = regexp.MustCompile(`^(?:\w+_)?WATCH(?:ED)?_NAMESPACES?$`)
	watchFlag     = regexp.MustCompile(`(?i)^--?(?:watch(?:ed)?[-_]?namespaces?|namespaces)$`)
)

// TargetsAnnotation tells the pod of an operator that OLM installed which namespaces it serves.
const TargetsAnnotation = "olm.targetNamespaces"

// TargetsField is how a variable refers to TargetsAnnotation.
const TargetsField = "metadata.annotations['" + TargetsAnnotation + "']"

// SampleNamespace is where a sample that names no namespace must go for the main manager to see it.
func (p *Plan) SampleNamespace() string {
	w := p.Workloads[0]
	watched := w.toldToWatch()
	if len(watched) == 0 {
		watched = w.allowedToWatch()
	}
	if len(watched) == 0 || slices.Contains(watched, metav1.NamespaceDefault) {
		return metav1.NamespaceDefault
	}
	return watched[0]
}

func (w *Workload) toldToWatch() []string {
	// OLM's word holds unless the manager has its own.
	list := w.Deployment.Spec.Template.Annotations[TargetsAnnotation]
	// references are the pairs of $(NAME) and its value, for the variables so far.
	var references []string
	expand := func(text string) string { return strings.NewReplacer(references...).Replace(text) }
	for _, variable := range w.Manager().Env {
		value := cmp.Or(expand(variable.Value), w.valueFrom(variable.ValueFrom))
		references = append(references, "$("+variable.Name+")", value)
		if watchVariable.MatchString(variable.Name) {
			list = value
		}
	}
	words := slices.Concat(w.Manager().Command, w.Manager().Args)
	for i, word := range words {
		switch name, value, joined := strings.Cut(word, "="); {
		case !watchFlag.MatchString(name):
		case joined:
			list = expand(value)
		case i+1 < len(words):
			list = expand(words[i+1])
		}
	}
	// Anything else, such as * or an unknown variable, names no namespace.
	return slices.DeleteFunc(strings.Fields(strings.ReplaceAll(list, ",", " ")), func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 })
}

// valueFrom returns a variable's value if that is the manager's namespace or OLM's targets, or is in a ConfigMap among the manifests.
func (w *Workload) valueFrom(source *corev1.EnvVarSource) (value string) {
	switch {
	case source == nil:
	case source.FieldRef != nil && source.FieldRef.FieldPath == "metadata.namespace":
		return w.Deployment.Namespace
	case source.FieldRef != nil && source.FieldRef.FieldPath == TargetsField:
		return w.Deployment.Spec.Template.Annotations[TargetsAnnotation]
	case source.ConfigMapKeyRef != nil:
		if found := w.Objects.Find("ConfigMap", w.Deployment.Namespace, source.ConfigMapKeyRef.Name); found != nil {
			value, _, _ = unstructured.NestedString(found.Object, "data", source.ConfigMapKeyRef.Key)
		}
	}
	return value
}

// allowedToWatch returns the namespaces to which the manager's rights on the project's kinds are confined, if they are.
func (w *Workload) allowedToWatch() (namespaces []string) {
	groups := []string{"*"}
	for _, object := range w.Objects {
		if group, _, _ := unstructured.NestedString(object.Object, "spec", "group"); object.GetKind() == KindCRD {
			groups = append(groups, group)
		}
	}
	for _, object := range w.Objects {
		if object.GetKind() != "RoleBinding" && object.GetKind() != "ClusterRoleBinding" {
			continue
		}
		binding, err := Decode[rbacv1.RoleBinding](object)
		if err != nil || !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Name == w.ServiceAccount() }) {
			continue
		}
		namespace := binding.Namespace
		if binding.RoleRef.Kind == "ClusterRole" {
			namespace = ""
		}
		// A role that is not known, or is aggregated from others, may allow anything.
		allows := true
		if found := w.Objects.Find(binding.RoleRef.Kind, namespace, binding.RoleRef.Name); found != nil {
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
			namespaces = append(namespaces, cmp.Or(binding.Namespace, w.Deployment.Namespace))
		}
	}
	return namespaces
}
