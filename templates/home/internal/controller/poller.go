package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	homev1 "example.com/home/api/v1"
	"example.com/home/internal/bulb"
)

// poller stands in for the watch that the bulb service lacks. It makes one request however many
// Lights there are, where RequeueAfter would make one for each. It only triggers: Reconcile repairs.
type poller struct {
	lights   client.Reader
	bulbs    bulb.Client
	interval time.Duration
	drifted  chan<- event.GenericEvent
}

// Start makes poller a manager.Runnable, which runs on the leader only.
func (p *poller) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, p.poll, p.interval)
	return nil
}

func (p *poller) poll(ctx context.Context) {
	log := ctrl.Log.WithName("poller")
	lights := &homev1.LightList{}
	if err := p.lights.List(ctx, lights); err != nil {
		log.Error(err, "Cannot list the Lights")
		return
	}
	bulbs, err := p.bulbs.List(ctx)
	if err != nil && ctx.Err() == nil {
		log.Error(err, "Cannot list the bulbs")
	}
	reachable := err == nil
	for _, light := range lights.Items {
		ready := meta.IsStatusConditionTrue(light.Status.Conditions, homev1.ConditionReady)
		state, found := bulbs[bulbID(&light)]
		asReported := found && state == bulb.State{Brightness: light.Status.Brightness, Watts: light.Status.Watts}
		if ready && asReported || !ready && !reachable {
			continue
		}
		select {
		case p.drifted <- event.GenericEvent{Object: &light}:
		case <-ctx.Done():
			return
		}
	}
}
