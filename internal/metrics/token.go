package metrics

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/ctrldev/ctrldev/internal/kube"
)

const (
	readerName = "ctrldev-metrics"
	// tokenSeconds is the shortest life that the API server grants.
	tokenSeconds = 600
)

// readerToken returns a short-lived token of an account that may read metrics and nothing else.
func readerToken(ctx context.Context, cluster *kube.Client) (string, error) {
	terms, client := cluster.Guest.Terms(), cluster.Core
	reader, readerNamespace := terms.Name(readerName), append(terms.Managers, metav1.NamespaceSystem)[0]
	if err := ensureReader(ctx, client, reader, readerNamespace); err != nil {
		return "", fmt.Errorf("making an account that may read metrics: %w", err)
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenSeconds))}}
	token, err := client.CoreV1().ServiceAccounts(readerNamespace).CreateToken(ctx, reader, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return token.Status.Token, nil
}

func ensureReader(ctx context.Context, client kubernetes.Interface, reader, readerNamespace string) error {
	options := metav1.ApplyOptions{FieldManager: reader, Force: true}
	if _, err := client.CoreV1().ServiceAccounts(readerNamespace).Apply(ctx, coreapply.ServiceAccount(reader, readerNamespace), options); err != nil {
		return err
	}
	role := rbacapply.ClusterRole(reader).WithRules(rbacapply.PolicyRule().WithVerbs("get").WithNonResourceURLs(path))
	if _, err := client.RbacV1().ClusterRoles().Apply(ctx, role, options); err != nil {
		return err
	}
	binding := rbacapply.ClusterRoleBinding(reader).
		WithRoleRef(rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName(reader)).
		WithSubjects(rbacapply.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(readerNamespace).WithName(reader))
	if _, err := client.RbacV1().ClusterRoleBindings().Apply(ctx, binding, options); err != nil {
		return err
	}
	// A new binding takes a moment to count, and the manager would remember a refusal.
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:                  "system:serviceaccount:" + readerNamespace + ":" + reader,
		NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: path},
	}}
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		answer, err := client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed, err
	})
}
