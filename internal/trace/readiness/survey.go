package readiness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	concurrency = 8
	// everything, as a limit, has a list answered at once even while the API server's cache of a new kind is filling.
	everything = 1 << 20
)

// kind is a resource to list.
type kind struct {
	resource  schema.GroupVersionResource
	name      string
	hasStatus bool
}

// Survey lists what bears on the judgement of the given objects: every custom resource, the workloads and what
// pods need. It adds the cluster's Events to history.
func Survey(ctx context.Context, client *kube.Client, subjects []trace.Ref, history *History, circumstances Circumstances) (*World, error) {
	kinds, err := relevantKinds(ctx, client, subjects)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var objects []*Object
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	group.Go(func() error { return readEvents(ctx, client, history) })
	for _, k := range kinds {
		group.Go(func() error {
			listed, err := k.list(ctx, client)
			// Another project's kind may lack its conversion webhook.
			if err != nil && (scheme.Scheme.IsGroupRegistered(k.resource.Group) || k.isOf(subjects)) {
				return fmt.Errorf("listing %s: %w", k.resource.GroupResource(), err)
			}
			mu.Lock()
			defer mu.Unlock()
			objects = append(objects, listed...)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	world := NewWorld(objects, history, circumstances)
	world.Knows(kindClaim, "Secret", "ConfigMap")
	return world, nil
}

func relevantKinds(ctx context.Context, client *kube.Client, subjects []trace.Ref) ([]kind, error) {
	groups, lists, err := client.Core.Discovery().ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	served := map[string][]metav1.APIResource{}
	for _, list := range lists {
		served[list.GroupVersion] = list.APIResources
	}
	builtIn := []string{kindPod, kindClaim, "Secret", "ConfigMap", "Service", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"}
	var kinds []kind
	seen := map[schema.GroupResource]bool{}
	for _, group := range groups {
		custom := !scheme.Scheme.IsGroupRegistered(group.Name) && group.Name != "apiextensions.k8s.io" && group.Name != "apiregistration.k8s.io"
		// The preferred version comes first, but need not have all of a group's kinds.
		for _, version := range group.Versions {
			resources := served[version.GroupVersion]
			for _, resource := range resources {
				k := kind{resource: schema.GroupVersionResource{Group: group.Name, Version: version.Version, Resource: resource.Name}, name: resource.Kind}
				if seen[k.resource.GroupResource()] || !slices.Contains(resource.Verbs, "watch") || !custom && !slices.Contains(builtIn, k.name) && !k.isOf(subjects) {
					continue
				}
				k.hasStatus = slices.ContainsFunc(resources, func(sub metav1.APIResource) bool { return sub.Name == resource.Name+"/status" })
				seen[k.resource.GroupResource()], kinds = true, append(kinds, k)
			}
		}
	}
	return kinds, nil
}

func (k kind) isOf(subjects []trace.Ref) bool {
	return slices.ContainsFunc(subjects, func(ref trace.Ref) bool { return ref.Group == k.resource.Group && ref.Kind == k.name })
}

func (k kind) list(ctx context.Context, client *kube.Client) (objects []*Object, err error) {
	options := metav1.ListOptions{Limit: everything}
	if !k.hasStatus && scheme.Scheme.IsGroupRegistered(k.resource.Group) {
		list, err := client.Metadata.Resource(k.resource).List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			objects = append(objects, ReadMetadata(k.resource.Group, k.name, &list.Items[i]))
		}
		return objects, nil
	}
	list, err := client.Dynamic.Resource(k.resource).List(ctx, options)
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		o := Read(&list.Items[i])
		o.Passive, objects = !k.hasStatus, append(objects, o)
	}
	return objects, nil
}

func readEvents(ctx context.Context, client *kube.Client, history *History) error {
	events, err := client.Core.CoreV1().Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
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
