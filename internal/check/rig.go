package check

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/check/proxy"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/metrics"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

// rig is the throwaway cluster, the manager, and the proxy between them.
type rig struct {
	settings
	ui        *term.UI
	throwaway *workspace.Throwaway
	proxy     *proxy.Proxy
	client    *kube.Client
	kinds     *kinds
	world     *world
	journal   *journal
	observer  *observer
	metrics   metrics.Reader
	// unsampled are the project's kinds that have no sample. Their round trips are made in the turn of escort,
	// the last sample for which they are not waived, or in that of the manager alone.
	unsampled []*crd.Definition
	escort    trace.Ref
	// meter is nil unless the check is of scale.
	meter *meter
	// mayRestart is held for reading by whoever needs the manager to stay up.
	mayRestart sync.RWMutex
	// exits says how the manager ended, when it has by itself.
	exits chan string
}

// newRig starts nothing yet. Callers must call close.
func newRig(ui *term.UI, s settings, newThrowaway func(server string, onExit func(reason string)) (*workspace.Throwaway, error)) (r *rig, err error) {
	r = &rig{settings: s, ui: ui, journal: newJournal(), exits: make(chan string, 1)}
	if r.proxy, err = proxy.Listen(); err != nil {
		return nil, err
	}
	r.throwaway, err = newThrowaway(r.proxy.URL(), func(reason string) {
		select {
		case r.exits <- reason:
		default:
		}
	})
	if err != nil {
		r.proxy.Close()
		return nil, err
	}
	return r, nil
}

func (r *rig) close(ctx context.Context) error {
	r.proxy.Close()
	return r.throwaway.Remove(ctx)
}

// start brings the manager up on a cluster that has the plan. It applies those objects that only set the scene, and returns the others.
func (r *rig) start(ctx context.Context, plan *manifest.Plan, objects manifest.Set) (_ []*sample, err error) {
	if r.client, err = kube.Connect(r.throwaway.Files.Kubeconfig()); err != nil {
		return nil, err
	}
	if r.kinds, err = kindsOf(ctx, r.client, plan); err != nil {
		return nil, err
	}
	if objects, _, err = manifest.Normalize(objects, plan.SampleNamespace()); err != nil {
		return nil, err
	}
	samples, scene, err := r.kinds.sort(objects)
	if err != nil {
		return nil, err
	}
	r.unsampled = r.kinds.without(samples)
	for _, s := range samples {
		if _, waived := r.waiver(roundTrips, s); !waived {
			r.escort = s.ref()
		}
	}
	serving, err := r.throwaway.Cluster.ServingCertificate()
	if err != nil {
		return nil, err
	}
	r.world = newWorld(r.client.Dynamic, r.kinds.storedVersions())
	r.observer = &observer{
		lifetime: ctx, world: r.world, journal: r.journal,
		// A manager that does not come back shows in exits, or in the end state.
		crash:    func() { _ = r.crash(ctx) },
		refusals: map[trace.Permission]trace.Entry{}, watched: map[schema.GroupResource][]string{},
	}
	var listener proxy.Observer = r.observer
	if r.scale > 0 {
		r.meter = newMeter(r.observer)
		listener = r.meter
	}
	if err := r.proxy.Start(r.client.Config, serving, listener); err != nil {
		return nil, err
	}
	if err := r.throwaway.Start(ctx, scene); err != nil {
		return nil, err
	}
	// What the cluster's own controllers make of a child must be gone too before the next case starts.
	for _, resource := range []schema.GroupVersionResource{
		corev1.SchemeGroupVersion.WithResource("pods"), batchv1.SchemeGroupVersion.WithResource("jobs"),
		appsv1.SchemeGroupVersion.WithResource("replicasets"), appsv1.SchemeGroupVersion.WithResource("controllerrevisions"),
		discoveryv1.SchemeGroupVersion.WithResource("endpointslices"), corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"),
	} {
		if r.meter == nil {
			r.world.follow(ctx, resource)
		}
	}
	// Reports must know what to hide.
	r.world.follow(ctx, corev1.SchemeGroupVersion.WithResource("secrets"))
	return samples, r.awaitControllers(ctx)
}

// crash kills the manager and starts it again.
func (r *rig) crash(ctx context.Context) error {
	r.mayRestart.Lock()
	defer r.mayRestart.Unlock()
	r.observer.forgetWatches()
	err := r.throwaway.Manager.Crash(ctx)
	if err == nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	return &violation{summary: "the manager does not start again", output: err.Error()}
}

// exited does the kubelet's part, and reports the exit.
func (r *rig) exited(ctx context.Context, reason string) error {
	v := &violation{summary: fmt.Sprintf("the manager ended (%s)", reason), output: r.throwaway.Manager.LastOutput()}
	_ = r.crash(ctx) // if it ends again, the next tick hears of that
	return v
}

// firstPass is the time that a manager needs from opening a watch to reconciling: client-go polls for a cache that has synced.
const firstPass = 150 * time.Millisecond
