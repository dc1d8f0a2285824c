package existing

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// silence is the merge patch that empties a configuration of webhooks.
const silence = `{"webhooks":null}`

// workload is what Deployments, StatefulSets and DaemonSets have in common.
type workload = appsv1.Deployment

// findCopies looks for workloads that run the operator already: under a manager's name, or under any other,
// as a chart installs it, with an account that may write the status of the project's kinds.
func (s *survey) findCopies(ctx context.Context) error {
	accounts, err := s.statusWriters(ctx)
	if err != nil {
		return err
	}
	namespaces := sets.New[string]()
	for _, account := range accounts {
		namespaces.Insert(account.Namespace)
	}
	for _, w := range s.Plan.Workloads {
		namespaces.Insert(w.Deployment.Namespace)
	}
	var copies []*workload
	for _, namespace := range sets.List(namespaces) {
		for _, kind := range []string{manifest.KindDeployment, manifest.KindStatefulSet, manifest.KindDaemonSet} {
			found, err := list[workload](ctx, s.client, workloadResource(kind), namespace)
			if err != nil {
				return err
			}
			for _, other := range found {
				named := slices.ContainsFunc(s.Plan.Workloads, func(w *manifest.Workload) bool {
					return w.Deployment.Namespace == namespace && w.Deployment.Name == other.Name
				})
				account := types.NamespacedName{Namespace: namespace, Name: cmp.Or(other.Spec.Template.Spec.ServiceAccountName, "default")}
				// An operand that writes its own status has an owner of the project's kinds.
				operand := slices.ContainsFunc(other.OwnerReferences, func(owner metav1.OwnerReference) bool {
					return slices.ContainsFunc(s.terms.Kinds, func(kind guest.Kind) bool { return strings.HasPrefix(owner.APIVersion, kind.Group+"/") })
				})
				if (named || slices.Contains(accounts, account) && !operand) && !s.client.Guest.Made(workloadResource(kind), other) {
					copies = append(copies, other)
					s.displaceWorkload(kind, other)
				}
			}
		}
	}
	return s.displaceWebhooks(ctx, copies)
}

func (s *survey) displaceWorkload(kind string, other *workload) {
	at := guest.Address{Resource: workloadResource(kind), Namespace: other.Namespace, Name: other.Name}
	const stopped = "ctrldev.dev/stopped"
	patch, running := `{"spec":{"replicas":0}}`, ptr.Deref(other.Spec.Replicas, 1) > 0
	if kind == manifest.KindDaemonSet {
		patch, running = `{"spec":{"template":{"spec":{"nodeSelector":{"`+stopped+`":"true"}}}}}`, other.Spec.Template.Spec.NodeSelector[stopped] == ""
	}
	if running {
		s.displace(at, other, patch, kind+" "+path.Join(at.Namespace, at.Name)+", an installed copy of the operator, which would be stopped")
	}
}

func (s *survey) displace(at guest.Address, live metav1.Object, patch, text string) {
	s.displaced[at] = patch
	s.need(at.Resource.GroupResource(), at.Namespace, "get", "patch")
	if !s.client.Guest.Entry(at).Concerns(live) {
		s.add(&s.TakeOver, "%s", text)
	} else {
		s.add(&s.Notes, "Something has put %s back, so it is taken over again.", at)
	}
}

// displaceWebhooks empties the configurations that lead to the copies, or every write that they guard would fail.
func (s *survey) displaceWebhooks(ctx context.Context, copies []*workload) error {
	if len(s.displaced) > 0 && s.webhooksLeftOut {
		s.add(&s.Refused, "an installed copy would have to be stopped, and you may not switch off the webhooks that lead to it")
	}
	if len(copies) == 0 || s.terms.Confined {
		return nil
	}
	for _, resource := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
		configurations, err := list[admissionv1.ValidatingWebhookConfiguration](ctx, s.client, admissionv1.SchemeGroupVersion.WithResource(resource), "")
		if err != nil {
			return err
		}
		for _, configuration := range configurations {
			at := guest.Address{Resource: admissionv1.SchemeGroupVersion.WithResource(resource), Name: configuration.Name}
			// One that was emptied may have been put back since, as by `helm upgrade`.
			own := s.client.Guest.Made(at.Resource, configuration) ||
				s.client.Guest.Entry(at).Concerns(configuration) && s.Plan.Objects.Find(configuration.Kind, "", at.Name) != nil
			if !own && slices.ContainsFunc(configuration.Webhooks, func(webhook admissionv1.ValidatingWebhook) bool {
				return s.leadsTo(ctx, webhook.ClientConfig.Service, copies)
			}) {
				s.displace(at, configuration, silence, configuration.Kind+" "+at.Name+", which leads to that copy")
			}
		}
	}
	return nil
}

func (s *survey) leadsTo(ctx context.Context, called *admissionv1.ServiceReference, copies []*workload) bool {
	if called == nil {
		return false
	}
	return slices.ContainsFunc(copies, func(other *workload) bool {
		if other.Namespace != called.Namespace {
			return false
		}
		service, err := s.client.Core.CoreV1().Services(called.Namespace).Get(ctx, called.Name, metav1.GetOptions{})
		return err == nil && len(service.Spec.Selector) > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(other.Spec.Template.Labels))
	})
}

// statusWriters returns the accounts whose roles name the status of one of the project's kinds. A wildcard names nothing.
func (s *survey) statusWriters(ctx context.Context) (accounts []types.NamespacedName, err error) {
	writers := sets.New[string]()
	for _, resource := range []string{"clusterroles", "roles"} {
		roles, err := list[rbacv1.Role](ctx, s.client, rbacv1.SchemeGroupVersion.WithResource(resource), "")
		if err != nil {
			return nil, err
		}
		for _, role := range roles {
			// The roles that others are aggregated into, such as admin, are for people and their pipelines.
			if role.Labels["kubernetes.io/bootstrapping"] == "" && slices.ContainsFunc(role.Rules, s.writesStatus) {
				writers.Insert(path.Join(role.Namespace, role.Name))
			}
		}
	}
	for _, resource := range []string{"clusterrolebindings", "rolebindings"} {
		bindings, err := list[rbacv1.RoleBinding](ctx, s.client, rbacv1.SchemeGroupVersion.WithResource(resource), "")
		if err != nil {
			return nil, err
		}
		for _, binding := range bindings {
			role := binding.RoleRef.Name
			if binding.RoleRef.Kind == "Role" {
				role = path.Join(binding.Namespace, role)
			}
			for _, subject := range binding.Subjects {
				if writers.Has(role) && subject.Kind == rbacv1.ServiceAccountKind {
					accounts = append(accounts, types.NamespacedName{Namespace: cmp.Or(subject.Namespace, binding.Namespace), Name: subject.Name})
				}
			}
		}
	}
	return accounts, nil
}

func (s *survey) writesStatus(rule rbacv1.PolicyRule) bool {
	return sets.New(rule.Verbs...).HasAny("update", "patch", rbacv1.VerbAll) && slices.ContainsFunc(s.terms.Kinds, func(kind guest.Kind) bool {
		return slices.Contains(rule.APIGroups, kind.Group) && slices.Contains(rule.Resources, kind.Resource+"/status")
	})
}

// list returns nothing of what the user may not see.
func list[T any](ctx context.Context, client *kube.Client, resource schema.GroupVersionResource, namespace string) (items []*T, err error) {
	found, err := client.Dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
	}
	for _, object := range found.Items {
		item, err := manifest.Decode[T](&object)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
