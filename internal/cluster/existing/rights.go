package existing

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// right is a verb on a resource, which may have a subresource after a slash.
type right struct {
	verb      string
	resource  schema.GroupResource
	namespace string
}

func allowed(ctx context.Context, client *kube.Client, r right) (bool, error) {
	resource, subresource, _ := strings.Cut(r.resource.Resource, "/")
	review, err := client.Core.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: r.verb, Group: r.resource.Group, Resource: resource, Subresource: subresource, Namespace: r.namespace,
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking what you may do: %w", err)
	}
	return review.Status.Allowed, nil
}

func (s *survey) need(resource schema.GroupResource, namespace string, verbs ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, verb := range verbs {
		s.needs[right{verb, resource, namespace}] = true
	}
}

// needToRun adds what it takes to start a manager, to watch over it, and to reach it.
func (s *survey) needToRun(w *manifest.Workload, onHost bool) {
	in := w.Deployment.Namespace
	s.need(appsv1.Resource(strings.ToLower(w.Ref().Kind)+"s"), in, "get", "list", "create", "patch", "delete")
	s.need(appsv1.Resource("replicasets"), in, "list")
	s.need(corev1.Resource("pods"), in, "get", "list", "watch", "delete")
	s.need(corev1.Resource("pods/portforward"), in, "create")
	s.need(corev1.Resource("events"), in, "list")
	s.need(coordinationv1.Resource("leases"), in, "list", "patch")
	if !onHost {
		s.need(corev1.Resource("pods/log"), in, "get")
		s.need(corev1.Resource("secrets"), in, "get", "create", "patch", "delete")
		return
	}
	s.need(appsv1.Resource("deployments"), in, "get", "list", "create", "update", "delete")
	s.need(appsv1.Resource("replicasets"), in, "get", "create", "delete")
	s.need(corev1.Resource("pods"), in, "create", "patch")
	s.need(corev1.Resource("services"), in, "list", "watch")
	s.need(corev1.Resource("serviceaccounts/token"), in, "create")
}

// checkRights names the needs that the user lacks.
func (s *survey) checkRights(ctx context.Context) error {
	if all, err := allowed(ctx, s.client, right{verb: "*", resource: schema.GroupResource{Group: "*", Resource: "*"}}); all || err != nil {
		return err
	}
	lacking := map[string][]string{}
	err := kube.Each(ctx, slices.Collect(maps.Keys(s.needs)), func(ctx context.Context, r right) error {
		may, err := allowed(ctx, s.client, r)
		if what := strings.TrimSuffix(r.resource.String()+" in namespace "+r.namespace, " in namespace "); !may && err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			lacking[what] = append(lacking[what], r.verb)
		}
		return err
	})
	for what, verbs := range lacking {
		slices.Sort(verbs)
		s.add(&s.Refused, "you may not %s %s", strings.Join(verbs, ", "), what)
	}
	return err
}

// checkRole asks whether the user holds all that a role grants, without which they may not write it.
func (s *survey) checkRole(ctx context.Context, resource dynamic.ResourceInterface, role *unstructured.Unstructured) {
	_, err := resource.Apply(ctx, role.GetName(), role, trial())
	if _, rules, escalates := strings.Cut(fmt.Sprint(err), "permissions not currently held:"); escalates {
		s.add(&s.Refused, "%s grants what you do not hold yourself:%s", manifest.Describe(role), strings.ReplaceAll(rules, "\n", "\n  "))
	}
}

func trial() metav1.ApplyOptions {
	return metav1.ApplyOptions{FieldManager: kube.FieldManager, Force: true, DryRun: []string{metav1.DryRunAll}}
}
