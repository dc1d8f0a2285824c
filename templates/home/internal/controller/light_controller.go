package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	homev1 "example.com/home/api/v1"
	"example.com/home/internal/bulb"
)

// bulbFinalizer keeps a Light until its bulb is gone, which the garbage collector cannot see to.
const bulbFinalizer = "home.example.com/bulb"

// LightReconciler keeps a bulb as each Light asks, within the rules of the House.
type LightReconciler struct {
	Client client.Client
	Bulbs  bulb.Client
	// PollInterval is how long a change to a bulb can go unnoticed.
	PollInterval time.Duration
}

// +kubebuilder:rbac:groups=home.example.com,resources=lights,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=home.example.com,resources=lights/status,verbs=patch
// +kubebuilder:rbac:groups=home.example.com,resources=houses,verbs=get;list;watch

// SetupWithManager has a Light reconciled when it, the House or its bulb changes.
func (r *LightReconciler) SetupWithManager(mgr ctrl.Manager) error {
	drifted := make(chan event.GenericEvent)
	if err := mgr.Add(&poller{lights: r.Client, bulbs: r.Bulbs, interval: r.PollInterval, drifted: drifted}); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&homev1.Light{}).
		Watches(&homev1.House{}, handler.EnqueueRequestsFromMapFunc(r.everyLight)).
		WatchesRawSource(source.Channel(drifted, &handler.EnqueueRequestForObject{})).
		Complete(r)
}

func (r *LightReconciler) everyLight(ctx context.Context, _ client.Object) (requests []ctrl.Request) {
	lights := &homev1.LightList{}
	if err := r.Client.List(ctx, lights); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list the Lights")
	}
	for _, light := range lights.Items {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&light)})
	}
	return requests
}

// Reconcile can be cut short after any step: the finalizer comes before the bulb, and goes after it.
func (r *LightReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	light := &homev1.Light{}
	if err := r.Client.Get(ctx, request.NamespacedName, light); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !light.DeletionTimestamp.IsZero() {
		if err := r.Bulbs.Remove(ctx, bulbID(light)); err != nil {
			return ctrl.Result{}, fmt.Errorf("removing the bulb: %w", err)
		}
		return ctrl.Result{}, client.IgnoreNotFound(r.patchFinalizers(ctx, light, controllerutil.RemoveFinalizer))
	}
	if err := r.patchFinalizers(ctx, light, controllerutil.AddFinalizer); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	limit, err := r.maxBrightness(ctx)
	if err != nil {
		return ctrl.Result{}, err
	}

	before := light.DeepCopy()
	err = r.setBulb(ctx, light, limit)
	return ctrl.Result{}, errors.Join(err, saveStatus(ctx, r.Client, before, light))
}

// setBulb notes the outcome in light's status.
func (r *LightReconciler) setBulb(ctx context.Context, light *homev1.Light, limit int32) error {
	status := &light.Status
	status.ObservedGeneration = light.Generation
	state, err := r.Bulbs.Set(ctx, bulbID(light), min(light.Spec.Brightness, limit))
	if err != nil {
		// The error goes to the log. Its text may differ each time, and each new status would bring a reconcile.
		setReady(&status.Conditions, light.Generation, false, "Unreachable", "The bulb service does not take the setting")
		return fmt.Errorf("setting the bulb: %w", err)
	}
	if state.Brightness != status.Brightness {
		ctrl.LoggerFrom(ctx).Info("Set the bulb", "brightness", state.Brightness)
	}
	status.Brightness, status.Watts = state.Brightness, state.Watts
	if light.Spec.Brightness > limit {
		setReady(&status.Conditions, light.Generation, true, "Limited", fmt.Sprintf("The House allows %d%%", limit))
	} else {
		setReady(&status.Conditions, light.Generation, true, "Set", "The bulb is as bright as asked")
	}
	return nil
}

// maxBrightness reads the House from the cache, so a change to it needs no restart. Without one there is no limit.
func (r *LightReconciler) maxBrightness(ctx context.Context) (int32, error) {
	house := &homev1.House{}
	err := r.Client.Get(ctx, client.ObjectKey{Name: homev1.HouseName}, house)
	if apierrors.IsNotFound(err) {
		return homev1.FullBrightness, nil
	}
	return house.Spec.MaxBrightness, err
}

func (r *LightReconciler) patchFinalizers(ctx context.Context, light *homev1.Light, change func(client.Object, string) bool) error {
	// A merge patch replaces the whole list, so without the lock it could drop someone else's finalizer.
	patch := client.MergeFromWithOptions(light.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if !change(light, bulbFinalizer) {
		return nil
	}
	return r.Client.Patch(ctx, light, patch)
}

// bulbID follows from the name. An id that the service chose would be lost in a crash before it was saved.
func bulbID(light *homev1.Light) string { return light.Namespace + "/" + light.Name }
