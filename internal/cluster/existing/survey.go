package existing

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"

	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// Intent is what a command is about to put into the cluster. Its plan is changed, to fit there.
type Intent struct {
	install.Intent
	// OnHost has the names of the managers that run there.
	OnHost []string
	// Webhooks is the user's choice, if any.
	Webhooks string
}

// Findings say what an Intent would do.
type Findings struct {
	Context string `json:"context"`
	Server  string `json:"server"`
	// Create are the objects that are new, and TakeOver what is someone else's and would change.
	Create   []string `json:"create"`
	TakeOver []string `json:"takeOver"`
	// Refused is what stands in the way even with --take-over.
	Refused []string `json:"refused"`
	Notes   []string `json:"notes"`

	// displaced are the merge patches that put an installed copy of the operator out of action.
	displaced map[guest.Address]string
	vetted    []string
	terms     guest.Terms
}

// survey reads the cluster, and writes nothing.
type survey struct {
	Intent
	client *kube.Client
	mapper meta.RESTMapper
	rec    record

	mu sync.Mutex
	Findings
	needs map[right]bool
	// webhooksLeftOut says that the operator has webhooks which the user may not write.
	webhooksLeftOut bool
}

func (s *survey) add(to *[]string, format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*to = append(*to, fmt.Sprintf(format, args...))
}

// Survey fits the plan to the cluster, and says what would be done there.
func (c *Cluster) Survey(ctx context.Context, intent Intent) (_ *Findings, err error) {
	s := &survey{Intent: intent, needs: map[right]bool{}}
	if s.rec, err = c.record(); err != nil {
		return nil, err
	}
	if s.client, err = c.connect(); err != nil {
		return nil, err
	}
	s.Findings = Findings{
		Context: s.rec.Context, Server: s.rec.Identity.Server, Create: []string{}, TakeOver: []string{}, Refused: []string{}, Notes: []string{},
		displaced: map[guest.Address]string{}, terms: s.client.Guest.Terms(),
	}
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, discovery.ToDiscoveryInterfaceWithContext(s.client.Core.Discovery()))
	if err != nil {
		return nil, err
	}
	s.mapper = restmapper.NewDiscoveryRESTMapper(groups)
	for _, step := range []func(context.Context) error{s.vetKinds, s.confine, s.findCopies, s.fitPlan, s.compareObjects, s.checkRights} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	for _, lines := range []*[]string{&s.Create, &s.TakeOver, &s.Refused} {
		*lines = append((*lines)[:0], sets.List(sets.New(*lines...))...)
	}
	return &s.Findings, nil
}

// locate returns false for a kind that the cluster does not serve yet.
func (s *survey) locate(object *unstructured.Unstructured) (at guest.Address, served bool) {
	kind := object.GroupVersionKind()
	mapping, err := s.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return at, false
	}
	if at = (guest.Address{Resource: mapping.Resource, Name: object.GetName()}); mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		at.Namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	}
	return at, true
}

// foreign returns the object at an address, if it is someone else's and has not been taken over. What the user may not read counts as absent.
func (s *survey) foreign(ctx context.Context, at guest.Address) (live *unstructured.Unstructured, exists bool, err error) {
	live, err = s.client.Dynamic.Resource(at.Resource).Namespace(at.Namespace).Get(ctx, at.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		return nil, false, nil
	case err != nil:
		return nil, false, fmt.Errorf("reading %s: %w", at, err)
	case s.client.Guest.Entry(at).Concerns(live):
		return nil, true, nil
	}
	return live, true, nil
}

func (s *survey) compareObjects(ctx context.Context) error {
	for _, w := range s.Plan.Workloads {
		if s.needToRun(w, slices.Contains(s.OnHost, w.Name)); w.Place() == 0 {
			s.add(&s.Create, "%s %s/%s", w.Ref().Kind, w.Deployment.Namespace, w.Deployment.Name)
		}
	}
	for _, resource := range s.Borrowed {
		if _, err := s.mapper.KindFor(resource.WithVersion("")); err != nil && !s.terms.Confined {
			s.add(&s.Create, "%s %s", manifest.KindCRD, resource)
		}
	}
	return kube.Each(ctx, slices.Concat(s.Dependencies, s.Plan.Objects, s.Samples), s.compare)
}

func (s *survey) compare(ctx context.Context, object *unstructured.Unstructured) error {
	if err := s.compareIssued(ctx, object); err != nil {
		return err
	}
	at, served := s.locate(object)
	title := object.GetKind() + " " + path.Join(at.Namespace, object.GetName())
	if !served {
		// Without a CRD for it, it is left out.
		if slices.ContainsFunc(s.terms.Kinds, func(kind guest.Kind) bool { return kind.Group == object.GroupVersionKind().Group }) {
			s.add(&s.Create, "%s %s", object.GetKind(), path.Join(object.GetNamespace(), object.GetName()))
		}
		return nil
	}
	isNamespace, sample := object.GetKind() == manifest.KindNamespace, slices.Contains(s.Samples, object)
	if object.GetName() == "" || isNamespace && s.terms.Confined {
		return nil
	}
	resource := s.client.Dynamic.Resource(at.Resource).Namespace(at.Namespace)
	live, exists, err := s.foreign(ctx, at)
	if s.need(at.Resource.GroupResource(), at.Namespace, "get", "patch"); err != nil {
		return err
	}
	if at.Resource.Group == rbacv1.GroupName {
		s.need(at.Resource.GroupResource(), at.Namespace, "list")
		s.checkRole(ctx, resource, object)
	}
	switch {
	case !exists:
		s.need(at.Resource.GroupResource(), at.Namespace, "create", "delete")
		s.add(&s.Create, "%s", title)
	case live == nil, isNamespace:
	case sample:
		s.add(&s.Notes, "The sample %s is left out, because someone else's has that name.", title)
	case object.GetLabels()[claimLabel] != "":
		holder, _, _ := unstructured.NestedString(live.Object, "data", "holder")
		s.add(&s.TakeOver, "the place of another ctrldev, that of %s", holder)
	case s.displaced[at] == "":
		changed, err := resource.Apply(ctx, at.Name, object, trial())
		if apierrors.IsInvalid(err) && object.GetKind() != manifest.KindCRD {
			s.add(&s.Refused, "%s is someone else's, and cannot be changed to fit the manifests: %v", title, err)
		} else if err != nil || !guest.Alike(changed, live) {
			s.add(&s.TakeOver, "%s, which would change", title)
		}
	}
	return nil
}

// compareIssued is for the Secret of a Certificate, which ctrldev writes itself where cert-manager does not.
func (s *survey) compareIssued(ctx context.Context, object *unstructured.Unstructured) error {
	name, _, _ := unstructured.NestedString(object.Object, "spec", "secretName")
	if object.GetKind() != "Certificate" || name == "" {
		return nil
	}
	live, _, err := s.foreign(ctx, guest.Address{Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: object.GetNamespace(), Name: name})
	title := "Secret " + path.Join(object.GetNamespace(), name)
	if s.add(&s.vetted, "%s", title); live != nil && !slices.Contains(s.rec.Vetted, title) && !slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "cert-manager") }) {
		s.add(&s.TakeOver, "%s, which may get another certificate", title)
	}
	return err
}
