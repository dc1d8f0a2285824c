// Package standin plays the controllers that a production cluster has and a development cluster lacks:
// a storage driver, and cert-manager.
package standin

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/ctrldev/ctrldev/internal/kube"
)

const (
	minRetry = 100 * time.Millisecond
	maxRetry = 10 * time.Second
	// longestSleep bounds the wait for a time of day: timers stand still while a laptop sleeps.
	longestSleep = time.Minute
	// passLimit keeps a webhook that never answers from holding up the next pass for ever.
	passLimit = 2 * time.Minute
)

// Run plays both parts until ctx ends. stateDir is the project's, and onNode is as for Storage.
func Run(ctx context.Context, kubeconfig, stateDir string, onNode OnNode) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return Storage(ctx, kubeconfig, onNode) })
	group.Go(func() error { return certificates(ctx, kubeconfig, stateDir) })
	return group.Wait()
}

// controller is what the stand-ins share: an identity, and a loop that looks at everything whenever anything has changed.
// A development cluster is small enough for that.
type controller struct {
	name    string
	client  *kube.Client
	events  record.EventRecorder
	changed chan struct{}
	// due is when the pass that runs wants the next one, at the latest.
	due time.Time
}

// newController acts through an administrator's kubeconfig as the user system:NAME, by which a trace knows the cluster's own parts.
func newController(ctx context.Context, kubeconfig, name string) (*controller, error) {
	client, err := kube.ConnectAs(kubeconfig, name, rest.ImpersonationConfig{UserName: "system:" + name, Groups: []string{"system:masters"}})
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	events := record.NewBroadcaster(record.WithContext(ctx))
	events.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: client.Core.CoreV1().Events("")})
	return &controller{
		name: name, client: client, changed: make(chan struct{}, 1),
		events: events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: name}),
	}, nil
}

func (c *controller) wake() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// watch runs an informer until ctx ends. Each change, and the end of its first list, leads to a pass.
func (c *controller) watch(ctx context.Context, informer cache.SharedIndexInformer) cache.SharedIndexInformer {
	// A cluster may be stopped for days, which is not worth a log. Neither call fails for an informer that has not run.
	_ = informer.SetWatchErrorHandler(func(*cache.Reflector, error) {})
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { c.wake() }, UpdateFunc: func(any, any) { c.wake() }, DeleteFunc: func(any) { c.wake() },
	})
	go informer.RunWithContext(ctx)
	go func() {
		cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
		c.wake()
	}()
	return informer
}

// again asks for a pass at that time.
func (c *controller) again(at time.Time) {
	if at.Before(c.due) {
		c.due = at
	}
}

// run calls pass, once the informers have their first lists, until ctx ends. A pass that fails is repeated.
func (c *controller) run(ctx context.Context, pass func(context.Context) error, informers ...cache.SharedIndexInformer) error {
	for retry := minRetry; ; {
		c.due = time.Now().Add(longestSleep)
		if !slices.ContainsFunc(informers, func(informer cache.SharedIndexInformer) bool { return !informer.HasSynced() }) {
			limited, cancel := context.WithTimeout(ctx, passLimit)
			err := pass(limited)
			cancel()
			if err == nil {
				retry = minRetry
			} else if ctx.Err() == nil {
				// Both are the usual result of a cache that is a moment behind, or ahead.
				if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
					log.Printf("%s: %v", c.name, err)
				}
				c.again(time.Now().Add(retry))
				retry = min(2*retry, maxRetry)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.changed:
		case <-time.After(time.Until(c.due)):
		}
	}
}

// all returns an informer's objects, which must not be changed.
func all[T any](informer cache.SharedIndexInformer) []*T {
	var objects []*T
	for _, object := range informer.GetStore().List() {
		objects = append(objects, object.(*T))
	}
	return objects
}

// find returns one of an informer's objects, which must not be changed, or nil.
func find[T any](informer cache.SharedIndexInformer, namespace, name string) *T {
	object, _, _ := informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String())
	typed, _ := object.(*T)
	return typed
}
