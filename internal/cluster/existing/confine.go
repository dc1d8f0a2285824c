package existing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// confine moves the plan into the one namespace that the user has rights in. What has no namespace is left out,
// but for the roles that are bound, which become Roles.
func (s *survey) confine(context.Context) error {
	if !s.terms.Confined {
		return nil
	}
	namespace := s.terms.Namespace
	var kept manifest.Set
	var leftOut []string
	bound := sets.New[string]()
	for _, object := range s.Plan.Objects {
		if role, _, _ := unstructured.NestedString(object.Object, "roleRef", "name"); strings.HasSuffix(object.GetKind(), "RoleBinding") {
			bound.Insert(role)
		}
	}
	for _, object := range s.Plan.Objects {
		confined, err := object.DeepCopy(), error(nil)
		switch at, served := s.locate(object); {
		case object.GetKind() == "ClusterRole" && bound.Has(object.GetName()), object.GetKind() == "Role":
			confined, err = s.confineRole(object)
		case strings.HasSuffix(object.GetKind(), "RoleBinding"):
			confined, err = s.confineBinding(object)
		case manifest.IsWebhookConfiguration(object), object.GetKind() == manifest.KindAPIService:
			leftOut = append(leftOut, manifest.Describe(object))
			continue
		case served && at.Namespace == "":
			continue
		}
		if err != nil {
			return err
		}
		confined.SetNamespace(namespace)
		kept = append(kept, confined)
	}
	s.Plan.Objects = kept
	for _, w := range s.Plan.Workloads {
		w.Deployment.Namespace = namespace
	}
	s.add(&s.Notes, "You have rights in the namespace %s only, so the managers run there and see nothing else. The CRDs stay as they are installed.", namespace)
	if s.webhooksLeftOut = len(leftOut) > 0; s.webhooksLeftOut {
		s.add(&s.Notes, "Left out %s, which only an administrator can install.", manifest.Summarize(leftOut))
	}
	return nil
}

// confinedName keeps a ClusterRole apart from a Role of the same name.
func confinedName(kind, name string) string {
	if strings.HasPrefix(kind, "Cluster") {
		return name + "-confined"
	}
	return name
}

func (s *survey) confineRole(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	role, err := manifest.Decode[rbacv1.Role](object)
	if err != nil {
		return nil, err
	}
	role.Kind, role.Name = "Role", confinedName(role.Kind, role.Name)
	for i := range role.Rules {
		rule := &role.Rules[i]
		rule.Resources = slices.DeleteFunc(rule.Resources, func(resource string) bool {
			return !slices.ContainsFunc(rule.APIGroups, func(group string) bool { return s.mayHaveNamespaces(group, resource) })
		})
	}
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return len(rule.Resources) == 0 })
	return manifest.Encode(role)
}

// mayHaveNamespaces is false of a resource that has none, or that the cluster does not serve.
func (s *survey) mayHaveNamespaces(group, resource string) bool {
	if resource, _, _ = strings.Cut(resource, "/"); group == rbacv1.APIGroupAll || resource == rbacv1.ResourceAll {
		return true
	}
	kinds, _ := s.mapper.KindsFor(schema.GroupVersionResource{Group: group, Resource: resource})
	return slices.ContainsFunc(kinds, func(kind schema.GroupVersionKind) bool {
		mapping, err := s.mapper.RESTMapping(kind.GroupKind(), kind.Version)
		return err == nil && kind.Group == group && mapping.Scope.Name() == meta.RESTScopeNameNamespace
	})
}

func (s *survey) confineBinding(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	binding, err := manifest.Decode[rbacv1.RoleBinding](object)
	if err != nil {
		return nil, err
	}
	binding.Kind, binding.Name = "RoleBinding", confinedName(binding.Kind, binding.Name)
	if role := &binding.RoleRef; s.Plan.Objects.Find("ClusterRole", "", role.Name) != nil && role.Kind == "ClusterRole" {
		role.Kind, role.Name = "Role", confinedName(role.Kind, role.Name)
	}
	for i, subject := range binding.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind && s.Plan.Objects.Find(subject.Kind, cmp.Or(subject.Namespace, binding.Namespace), subject.Name) != nil || subject.Name == "default" {
			binding.Subjects[i].Namespace = s.terms.Namespace
		}
	}
	return manifest.Encode(binding)
}
