package web

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/cache"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/state"
)

// discoveryPeriod is how long a new kind may take to be noticed.
const discoveryPeriod = 3 * time.Second

// unwatched are the resources that are many or large, and that a controller does not own.
var unwatched = []string{"events", "events.events.k8s.io", "customresourcedefinitions.apiextensions.k8s.io"}

// kind is a resource to watch.
type kind struct {
	resource schema.GroupVersionResource
	name     string
	// custom marks the project's own kinds.
	custom    bool
	hasStatus bool
}

// whole is false for a kind of which only the metadata is asked for.
func (k kind) whole() bool { return k.custom || k.hasStatus || k.isSecret() }

func (k kind) isSecret() bool { return k.resource.GroupResource() == corev1.Resource("secrets") }

// watch follows every kind, because a custom resource may own an object of any.
func (o *objects) watch(ctx context.Context, client *kube.Client, files *state.Files) {
	var watching sync.WaitGroup
	defer watching.Wait()
	stops := map[kind]context.CancelFunc{}
	every(ctx, discoveryPeriod, func() {
		kinds, err := discoverKinds(ctx, client, files)
		if o.report(err); err != nil {
			return
		}
		o.track(kinds)
		for old, stop := range stops {
			if !slices.Contains(kinds, old) {
				stop()
				delete(stops, old)
			}
		}
		for _, k := range kinds {
			if stops[k] == nil {
				var kindCtx context.Context
				kindCtx, stops[k] = context.WithCancel(ctx)
				store := o.shelfOf(k)
				watching.Go(func() { cache.NewReflector(store.listWatch(client), nil, store, 0).RunWithContext(kindCtx) })
			}
		}
	})
}

func discoverKinds(ctx context.Context, client *kube.Client, files *state.Files) ([]kind, error) {
	custom, err := deploy.CustomResources(files)
	if err != nil {
		return nil, err
	}
	groups, lists, err := client.Core.Discovery().ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, failure.Hint(fmt.Errorf("the cluster does not answer: %w", err), "see `ctrldev status`")
	}
	served := map[string][]metav1.APIResource{}
	for _, list := range lists {
		served[list.GroupVersion] = list.APIResources
	}
	var kinds []kind
	seen := map[schema.GroupResource]bool{}
	for _, group := range groups {
		// The preferred version comes first, but need not have all of a group's kinds.
		for _, version := range group.Versions {
			resources := served[version.GroupVersion]
			for _, resource := range resources {
				name := schema.GroupResource{Group: group.Name, Resource: resource.Name}
				if seen[name] || !slices.Contains(resource.Verbs, "watch") || slices.Contains(unwatched, name.String()) {
					continue
				}
				seen[name] = true
				k := kind{resource: name.WithVersion(version.Version), name: resource.Kind, custom: slices.Contains(custom, name)}
				k.hasStatus = slices.ContainsFunc(resources, func(sub metav1.APIResource) bool { return sub.Name == resource.Name+"/status" })
				kinds = append(kinds, k)
			}
		}
	}
	return kinds, nil
}

func (s *shelf) listWatch(client *kube.Client) cache.ListerWatcher {
	whole, metadata := client.Dynamic.Resource(s.kind.resource), client.Metadata.Resource(s.kind.resource)
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
			if s.kind.whole() {
				list, err = whole.List(ctx, options)
			} else {
				list, err = metadata.List(ctx, options)
			}
			if err != nil {
				s.report(fmt.Errorf("listing %s: %w", s.kind.resource.GroupResource(), err))
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if s.kind.whole() {
				return whole.Watch(ctx, options)
			}
			return metadata.Watch(ctx, options)
		},
	}
}
