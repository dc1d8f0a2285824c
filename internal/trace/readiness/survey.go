package readiness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// everything, as a limit, has a list answered at once even while the API server's cache of a new kind is filling.
const everything = 1 << 20

// Kind is a resource that can be watched.
type Kind struct {
	Resource  schema.GroupVersionResource
	Name      string
	HasStatus bool
	// Namespaced is false of a kind whose objects are the whole cluster's.
	Namespaced bool
}

// Kinds returns each that the cluster serves, in one version.
func Kinds(ctx context.Context, client *kube.Client) ([]Kind, error) {
	groups, lists, err := client.Core.Discovery().ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	served := map[string][]metav1.APIResource{}
	for _, list := range lists {
		served[list.GroupVersion] = list.APIResources
	}
	var kinds []Kind
	seen := map[schema.GroupResource]bool{}
	for _, group := range groups {
		// The preferred version comes first, but need not have all of a group's kinds.
		for _, version := range group.Versions {
			resources := served[version.GroupVersion]
			for _, resource := range resources {
				name := schema.GroupResource{Group: group.Name, Resource: resource.Name}
				if seen[name] || !slices.Contains(resource.Verbs, "watch") {
					continue
				}
				hasStatus := slices.ContainsFunc(resources, func(sub metav1.APIResource) bool { return sub.Name == resource.Name+"/status" })
				seen[name], kinds = true, append(kinds, Kind{name.WithVersion(version.Version), resource.Kind, hasStatus, resource.Namespaced})
			}
		}
	}
	return kinds, nil
}

// Read summarises an object of this kind, which is whole or only metadata.
func (k Kind) Read(item metav1.Object) *Object {
	o := readMetadata(k.Resource.Group, k.Name, item)
	if whole, ok := item.(*unstructured.Unstructured); ok {
		o.readStatus(whole)
	}
	o.Passive = !k.HasStatus
	return o
}

// Survey lists what bears on the judgement of the given objects: every custom resource, the workloads and what
// pods need. It adds the cluster's Events to history.
func Survey(ctx context.Context, client *kube.Client, subjects []trace.Ref, history *History, circumstances Circumstances) (*World, error) {
	kinds, err := Kinds(ctx, client)
	if err != nil {
		return nil, err
	}
	kinds = slices.DeleteFunc(kinds, func(k Kind) bool { return !k.bearsOnAll() && !k.isOf(subjects) })
	var mu sync.Mutex
	var objects []*Object
	err = kube.Each(ctx, kinds, func(ctx context.Context, k Kind) error {
		err := k.each(ctx, client, func(item runtime.Object) error {
			mu.Lock()
			defer mu.Unlock()
			objects = append(objects, k.Read(item.(metav1.Object)))
			return nil
		})
		if err != nil && (k.builtIn() || k.isOf(subjects)) {
			return fmt.Errorf("listing %s: %w", k.Resource.GroupResource(), err)
		}
		// Another project's kind may lack its conversion webhook.
		return nil
	})
	for _, namespace := range client.Namespaces() {
		err = cmp.Or(err, readEvents(ctx, client, namespace, history))
	}
	if err != nil {
		return nil, err
	}
	return NewWorld(objects, []string{kindClaim, "Secret", "ConfigMap"}, history, circumstances), nil
}

func (k Kind) builtIn() bool { return scheme.Scheme.IsGroupRegistered(k.Resource.Group) }

func (k Kind) bearsOnAll() bool {
	if k.builtIn() {
		return slices.Contains([]string{kindPod, kindClaim, "Secret", "ConfigMap", "Service", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"}, k.Name)
	}
	return k.Resource.Group != "apiextensions.k8s.io" && k.Resource.Group != "apiregistration.k8s.io"
}

func (k Kind) isOf(subjects []trace.Ref) bool {
	return slices.ContainsFunc(subjects, func(ref trace.Ref) bool { return ref.Group == k.Resource.Group && ref.Kind == k.Name })
}

// each keeps a guest to the project's namespaces, and to the project's own kinds of those that have none.
func (k Kind) each(ctx context.Context, client *kube.Client, see func(runtime.Object) error) error {
	namespaces := client.Namespaces()
	if !k.Namespaced {
		if namespaces = []string{""}; client.Guest != nil && !client.Guest.Terms().Has(k.Resource.GroupResource()) {
			return nil
		}
	}
	for _, namespace := range namespaces {
		var list runtime.Object
		var err error
		if options := (metav1.ListOptions{Limit: everything}); !k.HasStatus && k.builtIn() {
			list, err = client.Metadata.Resource(k.Resource).Namespace(namespace).List(ctx, options)
		} else {
			list, err = client.Dynamic.Resource(k.Resource).Namespace(namespace).List(ctx, options)
		}
		if err == nil {
			err = meta.EachListItem(list, see)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readEvents(ctx context.Context, client *kube.Client, namespace string, history *History) error {
	events, err := client.Core.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing events: %w", err)
	}
	for _, event := range events.Items {
		about := event.InvolvedObject
		series := cmp.Or(event.Series, &corev1.EventSeries{})
		history.Add(trace.Entry{
			Object: trace.Object{Ref: trace.Ref{Group: about.GroupVersionKind().Group, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name}},
			Time:   cmp.Or(series.LastObservedTime.Time, event.LastTimestamp.Time, event.CreationTimestamp.Time),
			Event:  &trace.Event{Type: event.Type, Reason: event.Reason, Message: event.Message},
		})
	}
	return nil
}
