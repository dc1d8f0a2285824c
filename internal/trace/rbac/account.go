package rbac

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// Account names a ServiceAccount.
type Account struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// User is the account's name in requests.
func (a Account) User() string { return "system:serviceaccount:" + a.Namespace + ":" + a.Name }

// Access asks a cluster what an account may do.
type Access struct {
	Account
	Client kubernetes.Interface
}

// Allows asks the API server whether the account has a permission.
func (a Access) Allows(ctx context.Context, p trace.Permission) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: a.User(), Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + a.Namespace},
	}
	if resource, subresource, _ := strings.Cut(p.Resource, "/"); p.URL == "" {
		spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: p.Verb, Group: p.Group, Resource: resource, Subresource: subresource, Namespace: p.Namespace, Name: p.Name,
		}
	} else {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: p.Verb, Path: p.URL}
	}
	review, err := a.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if apierrors.IsForbidden(err) {
		return a.allowsInNamespace(ctx, spec)
	} else if err != nil {
		return false, fmt.Errorf("asking whether the manager may %s: %w", Describe(p), err)
	}
	return review.Status.Allowed, nil
}

// allowsInNamespace is for a user who may ask only about the account's namespace, outside which the account then has no rights.
func (a Access) allowsInNamespace(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (bool, error) {
	if spec.ResourceAttributes == nil || spec.ResourceAttributes.Namespace != a.Namespace {
		return false, nil
	}
	review, err := a.Client.AuthorizationV1().LocalSubjectAccessReviews(a.Namespace).Create(ctx,
		&authorizationv1.LocalSubjectAccessReview{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace}, Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking what the manager may do: %w", err)
	}
	return review.Status.Allowed, nil
}

// Grants returns the roles that are bound to the account itself, and not to a group that it is in.
func (a Access) Grants(ctx context.Context) ([]Grant, error) {
	bindings, err := a.Client.RbacV1().RoleBindings(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the role bindings: %w", err)
	}
	everywhere, err := a.Client.RbacV1().ClusterRoleBindings().List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		everywhere = &rbacv1.ClusterRoleBindingList{}
	} else if err != nil {
		return nil, fmt.Errorf("reading the role bindings: %w", err)
	}
	for _, binding := range everywhere.Items {
		bindings.Items = append(bindings.Items, rbacv1.RoleBinding{Subjects: binding.Subjects, RoleRef: binding.RoleRef})
	}
	var grants []Grant
	for _, binding := range bindings.Items {
		if !slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return a.is(subject, binding.Namespace) }) {
			continue
		}
		grant, err := a.grantOf(ctx, binding)
		if err == nil {
			grants = append(grants, grant)
		} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("reading %s %s: %w", binding.RoleRef.Kind, binding.RoleRef.Name, err)
		}
	}
	return grants, nil
}

func (a Account) is(subject rbacv1.Subject, bindingNamespace string) bool {
	if subject.Kind == rbacv1.UserKind {
		return subject.Name == a.User()
	}
	return subject.Kind == rbacv1.ServiceAccountKind && subject.Name == a.Name && cmp.Or(subject.Namespace, bindingNamespace) == a.Namespace
}

func (a Access) grantOf(ctx context.Context, binding rbacv1.RoleBinding) (Grant, error) {
	name := binding.RoleRef.Name
	if binding.RoleRef.Kind == "Role" {
		role, err := a.Client.RbacV1().Roles(binding.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return Grant{}, err
		}
		return Grant{"Role " + binding.Namespace + "/" + name, binding.Namespace, role.Rules}, nil
	}
	role, err := a.Client.RbacV1().ClusterRoles().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return Grant{}, err
	}
	return Grant{"ClusterRole " + name, binding.Namespace, role.Rules}, nil
}
