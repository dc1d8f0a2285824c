package existing

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// removeIfEmpty deletes a CRD or a Namespace, unless someone else's objects would go with it.
func (d departure) removeIfEmpty(ctx context.Context, entry *guest.Entry, live *unstructured.Unstructured) (err error) {
	var held []string
	if live.GetKind() == manifest.KindNamespace {
		held, err = d.inNamespace(ctx, entry.Name)
	} else {
		held, err = d.ofKind(ctx, live)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		d.ui.Warnf("Kept %s, since what it holds is not known: %v", manifest.Describe(live), err)
	case len(held) > 0:
		d.ui.Notef("Kept %s, because it holds what ctrldev did not make: %s.", manifest.Describe(live), manifest.Summarize(held))
		if manifest.HasConversionWebhook(live) {
			d.ui.Warnf("Nothing serves the conversion webhook of %s now, so only its stored version can be used. Install the operator, or delete the CRD.", entry.Name)
		}
	default:
		return d.remove(ctx, entry, live)
	}
	return nil
}

func (d departure) ofKind(ctx context.Context, live *unstructured.Unstructured) ([]string, error) {
	crd, err := manifest.Decode[definition](live)
	if err != nil {
		return nil, err
	}
	found, err := d.client.Dynamic.Resource(storedAs(crd)).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return namesOf(found.Items), nil
}

// inNamespace leaves out what every namespace gets, and what is on its way out with its owner.
func (d departure) inNamespace(ctx context.Context, namespace string) ([]string, error) {
	lists, err := discovery.NewDiscoveryClient(d.client.Core.Discovery().RESTClient()).ServerPreferredNamespacedResourcesWithContext(ctx)
	if err != nil {
		return nil, err
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	if err != nil {
		return nil, err
	}
	entries, _ := d.client.Guest.Entries()
	made := sets.New[types.UID]()
	for _, entry := range entries {
		made.Insert(entry.UID)
	}
	var mu sync.Mutex
	var objects []metav1.PartialObjectMetadata
	err = kube.Each(ctx, slices.Collect(maps.Keys(resources)), func(ctx context.Context, resource schema.GroupVersionResource) error {
		found, err := d.client.Metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return kube.IgnoreNotFound(err)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, object := range found.Items {
			object.Kind = resource.Resource
			objects = append(objects, object)
		}
		return nil
	})
	present := sets.New[types.UID]()
	for _, object := range objects {
		present.Insert(object.UID)
	}
	var held []string
	for _, object := range objects {
		// An owner that is here answers for it.
		follows := slices.ContainsFunc(object.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return made.Has(owner.UID) || present.Has(owner.UID) || owner.Kind == "ReplicaSet"
		})
		name := object.Kind + "/" + object.Name
		usual := object.Kind == "events" || name == "serviceaccounts/default" || name == "configmaps/kube-root-ca.crt" ||
			object.Kind == "leases" && d.client.TookLease(namespace, object.Name) ||
			object.Kind == "endpoints" && object.Labels["endpoints.kubernetes.io/managed-by"] != ""
		if !follows && !usual && !made.Has(object.UID) && object.DeletionTimestamp == nil {
			held = append(held, name)
		}
	}
	slices.Sort(held)
	return held, err
}
