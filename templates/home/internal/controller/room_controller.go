package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	homev1 "example.com/home/api/v1"
)

// byController indexes the cached Lights by the UID of their owner, so that a room finds its own
// without going through all the others.
const byController = "controllerUID"

// RoomReconciler gives each Room its Lights, and sums up their status.
type RoomReconciler struct {
	Client client.Client
}

// +kubebuilder:rbac:groups=home.example.com,resources=rooms,verbs=get;list;watch
// +kubebuilder:rbac:groups=home.example.com,resources=rooms/status,verbs=patch
// +kubebuilder:rbac:groups=home.example.com,resources=rooms/finalizers,verbs=update
// +kubebuilder:rbac:groups=home.example.com,resources=lights,verbs=get;list;watch;create;patch;delete

// SetupWithManager has a Room reconciled when it or one of its Lights changes.
func (r *RoomReconciler) SetupWithManager(mgr ctrl.Manager) error {
	err := mgr.GetFieldIndexer().IndexField(context.Background(), &homev1.Light{}, byController, func(light client.Object) []string {
		if owner := metav1.GetControllerOf(light); owner != nil {
			return []string{string(owner.UID)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).For(&homev1.Room{}).Owns(&homev1.Light{}).Complete(r)
}

// Reconcile needs no finalizer: the garbage collector deletes the Lights of a deleted Room.
func (r *RoomReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	room := &homev1.Room{}
	if err := r.Client.Get(ctx, request.NamespacedName, room); err != nil || !room.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	owned := &homev1.LightList{}
	if err := r.Client.List(ctx, owned, client.InNamespace(room.Namespace), client.MatchingFields{byController: string(room.UID)}); err != nil {
		return ctrl.Result{}, err
	}

	// One light that fails does not keep the others dark.
	var errs []error
	var lights []*homev1.Light
	for _, entry := range room.Spec.Lights {
		light, err := r.ensureLight(ctx, room, entry)
		lights, errs = append(lights, light), append(errs, err)
	}
	for _, light := range owned.Items {
		wanted := slices.ContainsFunc(lights, func(other *homev1.Light) bool { return other.Name == light.Name })
		if !wanted && light.DeletionTimestamp.IsZero() {
			errs = append(errs, client.IgnoreNotFound(r.Client.Delete(ctx, &light)))
		}
	}

	before := room.DeepCopy()
	gatherStatus(room, lights)
	return ctrl.Result{}, errors.Join(append(errs, saveStatus(ctx, r.Client, before, room))...)
}

// ensureLight returns the Light as it now is, or with only a name if that is not known.
func (r *RoomReconciler) ensureLight(ctx context.Context, room *homev1.Room, entry string) (*homev1.Light, error) {
	named := &homev1.Light{ObjectMeta: metav1.ObjectMeta{Namespace: room.Namespace, Name: room.LightName(entry)}}
	light := named.DeepCopy()
	_, err := controllerutil.CreateOrPatch(ctx, r.Client, light, func() error {
		light.Spec.Brightness = room.Spec.Brightness
		return ctrl.SetControllerReference(room, light, r.Client.Scheme())
	})
	if err != nil {
		// The cache may lack a Light that was created a moment ago. Its arrival brings another reconcile.
		return named, client.IgnoreAlreadyExists(err)
	}
	return light, nil
}

func gatherStatus(room *homev1.Room, lights []*homev1.Light) {
	status := &room.Status
	status.ObservedGeneration, status.Watts = room.Generation, 0
	var waiting []string
	for _, light := range lights {
		status.Watts += light.Status.Watts
		// A condition from before the last change of the spec says nothing about it.
		current := light.Status.ObservedGeneration == light.Generation && light.DeletionTimestamp.IsZero()
		if !current || !meta.IsStatusConditionTrue(light.Status.Conditions, homev1.ConditionReady) {
			waiting = append(waiting, light.Name)
		}
	}
	if len(waiting) > 0 {
		setReady(&status.Conditions, room.Generation, false, "LightsNotReady", "Waiting for "+strings.Join(waiting, ", "))
		return
	}
	setReady(&status.Conditions, room.Generation, true, "LightsReady", fmt.Sprintf("%d of %[1]d lights are ready", len(lights)))
}
