package standin

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/dynamicinformer"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/ctrldev/ctrldev/internal/cluster/standin/issuing"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// CertManagerPods selects the pods of cert-manager's controller.
const CertManagerPods = "app.kubernetes.io/name=cert-manager"

// RunsForReal reports whether a pod has had a container, which a simulated one, or one whose image is missing, has not.
func RunsForReal(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.ContainerID != "" })
}

// certManager issues certificates and injects CAs while the real one does not run.
type certManager struct {
	*controller
	stateDir string

	pods, secrets cache.SharedIndexInformer
	// injectables holds metadata alone.
	injectables map[schema.GroupVersionResource]cache.SharedIndexInformer
	// kinds has those of cert-manager's that the cluster defines.
	kinds map[string]*watchedKind

	// injected holds a digest of each injectable's version and CA when they were last found to agree.
	injected map[types.UID]string
	// ahead holds since when a Certificate's Secret has been for another spec.
	ahead map[types.UID]time.Time
}

type watchedKind struct {
	cache.SharedIndexInformer
	definition types.UID
	stop       context.CancelFunc
}

func crdResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
}

func resourceOf(kind string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: issuing.Group, Version: "v1", Resource: strings.ToLower(kind) + "s"}
}

func certificates(ctx context.Context, kubeconfig, stateDir string) error {
	c, err := newController(ctx, kubeconfig, "ctrldev-certificates")
	if err != nil {
		return err
	}
	m := &certManager{
		controller: c, stateDir: stateDir, injectables: map[schema.GroupVersionResource]cache.SharedIndexInformer{},
		kinds: map[string]*watchedKind{}, injected: map[types.UID]string{}, ahead: map[types.UID]time.Time{},
	}
	m.secrets = c.watch(ctx, coreinformers.NewSecretInformer(c.client.Core, "", 0, nil))
	m.pods = c.watch(ctx, coreinformers.NewFilteredPodInformer(c.client.Core, "", 0, nil, func(o *metav1.ListOptions) { o.LabelSelector = CertManagerPods }))
	needed := []cache.SharedIndexInformer{m.secrets, m.pods}
	for _, resource := range []schema.GroupVersionResource{
		crdResource(),
		{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "mutatingwebhookconfigurations"},
		{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"},
		{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"},
	} {
		m.injectables[resource] = c.watch(ctx, metadatainformer.NewFilteredMetadataInformer(c.client.Metadata, resource, "", 0, nil, nil).Informer())
		needed = append(needed, m.injectables[resource])
	}
	return c.run(ctx, func(pass context.Context) error {
		if slices.ContainsFunc(all[corev1.Pod](m.pods), RunsForReal) {
			return nil
		}
		ready, err := m.followKinds(ctx)
		if ready {
			err = errors.Join(m.serveIssuers(pass), m.serveCertificates(pass), m.renewStanding(pass))
		}
		return errors.Join(err, m.inject(pass))
	}, needed...)
}

// followKinds watches cert-manager's kinds for as long as their CRDs exist, and reports whether it knows all their objects.
func (m *certManager) followKinds(ctx context.Context) (ready bool, err error) {
	ready = true
	for _, kind := range []string{issuing.KindIssuer, issuing.KindClusterIssuer, issuing.KindCertificate} {
		resource := resourceOf(kind)
		crd := find[metav1.PartialObjectMetadata](m.injectables[crdResource()], "", resource.GroupResource().String())
		if old := m.kinds[kind]; old != nil && (crd == nil || crd.UID != old.definition) {
			old.stop()
			delete(m.kinds, kind)
		}
		if crd != nil && m.kinds[kind] == nil {
			// An informer that starts before the kind is served waits seconds for its next try.
			if _, err := m.client.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
				return false, err
			}
			ctx, stop := context.WithCancel(ctx)
			informer := dynamicinformer.NewFilteredDynamicInformer(m.client.Dynamic, resource, "", 0, nil, nil).Informer()
			m.kinds[kind] = &watchedKind{SharedIndexInformer: m.watch(ctx, informer), definition: crd.UID, stop: stop}
		}
		ready = ready && (crd == nil || m.kinds[kind].HasSynced())
	}
	return ready, nil
}

func (m *certManager) objects(kind string) []*unstructured.Unstructured {
	if m.kinds[kind] == nil {
		return nil
	}
	return all[unstructured.Unstructured](m.kinds[kind])
}

// lookUp returns nil if the cluster has no such object of cert-manager's, or it is malformed.
func lookUp[T any](m *certManager, kind, namespace, name string) *T {
	if m.kinds[kind] == nil {
		return nil
	}
	object := find[unstructured.Unstructured](m.kinds[kind], namespace, name)
	if object == nil {
		return nil
	}
	typed, _ := manifest.Decode[T](object)
	return typed
}

func (m *certManager) cachedSecret(namespace, name string) (*corev1.Secret, error) {
	return find[corev1.Secret](m.secrets, namespace, name), nil
}

// setStatus fails with a conflict if the object has changed since it was read.
func (m *certManager) setStatus(ctx context.Context, object *unstructured.Unstructured, status any) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]string{"resourceVersion": object.GetResourceVersion()}, "status": status})
	if err != nil {
		return err
	}
	resource := m.client.Dynamic.Resource(resourceOf(object.GetKind())).Namespace(object.GetNamespace())
	_, err = resource.Patch(ctx, object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	if apierrors.IsNotFound(err) {
		// An abridged CRD has no such subresource.
		_, err = resource.Patch(ctx, object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return kube.IgnoreNotFound(err)
}
