package web

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

// discoveryPeriod is how long a new kind may take to be noticed.
const discoveryPeriod = 3 * time.Second

// unwatched are the resources that are many or large, and that a controller does not own.
var unwatched = []string{"events", "events.events.k8s.io", "customresourcedefinitions.apiextensions.k8s.io"}

// kind is a resource to watch.
type kind struct {
	readiness.Kind
	// custom marks the project's own kinds.
	custom bool
}

// whole is false for a kind of which only the metadata is asked for.
func (k kind) whole() bool { return k.custom || k.HasStatus || k.isSecret() }

func (k kind) isSecret() bool { return k.Resource.GroupResource() == corev1.Resource("secrets") }

// watch follows every kind, because a custom resource may own an object of any.
func (o *objects) watch(ctx context.Context, client *kube.Client, files *state.Files) {
	var watching sync.WaitGroup
	defer watching.Wait()
	every(ctx, discoveryPeriod, func() {
		kinds, err := discoverKinds(ctx, client, files)
		if o.report(err); err == nil {
			o.track(kinds, func(s *shelf) (stop func()) {
				ctx, stop := context.WithCancel(ctx)
				watching.Go(func() { cache.NewReflector(s.listWatch(client), nil, s, 0).RunWithContext(ctx) })
				return stop
			})
		}
	})
}

func discoverKinds(ctx context.Context, client *kube.Client, files *state.Files) ([]kind, error) {
	custom, err := deploy.CustomResources(files)
	if err != nil {
		return nil, err
	}
	served, err := readiness.Kinds(ctx, client)
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("the cluster does not answer: %w", err), "see `ctrldev status`")
	}
	var kinds []kind
	for _, k := range served {
		name := k.Resource.GroupResource()
		wanted := kind{k, slices.Contains(custom, name)}
		othersBusiness := client.Guest != nil && !wanted.custom && (!k.Namespaced || wanted.isSecret())
		if !slices.Contains(unwatched, name.String()) && !othersBusiness {
			kinds = append(kinds, wanted)
		}
	}
	return kinds, nil
}

func (s *shelf) listWatch(client *kube.Client) cache.ListerWatcher {
	// A guest looks where the first sample is.
	var namespace string
	if samples := client.Guest.Terms().Samples; len(samples) > 0 && s.kind.Namespaced {
		namespace = samples[0]
	}
	whole, metadata := client.Dynamic.Resource(s.kind.Resource).Namespace(namespace), client.Metadata.Resource(s.kind.Resource).Namespace(namespace)
	var forbidden atomic.Bool
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
			if s.kind.whole() {
				list, err = whole.List(ctx, options)
			} else {
				list, err = metadata.List(ctx, options)
			}
			if forbidden.Store(apierrors.IsForbidden(err) && client.Guest != nil); forbidden.Load() {
				return &metav1.PartialObjectMetadataList{}, nil
			} else if err != nil {
				s.report(fmt.Errorf("listing %s: %w", s.kind.Resource.GroupResource(), err))
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if forbidden.Load() {
				return watch.NewFake(), nil
			} else if s.kind.whole() {
				return whole.Watch(ctx, options)
			}
			return metadata.Watch(ctx, options)
		},
	}
}
