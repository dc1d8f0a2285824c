// Package controller keeps a ConfigMap in step with each Repository.
package controller

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sourcev1 "example.com/proto/api/v1"
)

const (
	managedByLabel = "app.kubernetes.io/managed-by"
	operatorName   = "repository-operator"
)

var errNameTaken = errors.New("a ConfigMap of this name exists and does not belong to this Repository")

// RepositoryReconciler reconciles Repositories.
type RepositoryReconciler struct {
	// Client reads from the manager's cache, and APIReader from the API server.
	Client    client.Client
	APIReader client.Reader
}

// CacheOptions keeps the rest of the cluster's ConfigMaps out of memory.
func CacheOptions() cache.Options {
	return cache.Options{ByObject: map[client.Object]cache.ByObject{
		&corev1.ConfigMap{}: {Label: labels.SelectorFromSet(labels.Set{managedByLabel: operatorName})},
	}}
}

// SetupWithManager has a Repository reconciled whenever it, or its ConfigMap, changes.
func (r *RepositoryReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&sourcev1.Repository{}).
		Owns(&corev1.ConfigMap{}).
		Complete(r)
}

// +kubebuilder:rbac:groups=source.example.com,resources=repositories,verbs=get;list;watch
// +kubebuilder:rbac:groups=source.example.com,resources=repositories/status,verbs=update
// +kubebuilder:rbac:groups=source.example.com,resources=repositories/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;update

// Reconcile brings one Repository's ConfigMap and status up to date. It writes nothing if they already are.
func (r *RepositoryReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	repository := &sourcev1.Repository{}
	if err := r.Client.Get(ctx, req.NamespacedName, repository); err != nil || !repository.DeletionTimestamp.IsZero() {
		// The garbage collector follows the owner reference, so no finalizer is needed.
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}

	syncErr := r.syncConfigMap(ctx, repository)
	if apierrors.IsConflict(syncErr) {
		// The cache was behind. That is worth another try, and no change of status.
		return ctrl.Result{}, syncErr
	}
	if err := errors.Join(syncErr, r.updateStatus(ctx, repository, syncErr)); err != nil {
		return ctrl.Result{}, err
	}
	ctrl.LoggerFrom(ctx).Info("Reconciled", "generation", repository.Generation)
	return ctrl.Result{}, nil
}

func (r *RepositoryReconciler) syncConfigMap(ctx context.Context, repository *sourcev1.Repository) error {
	key := client.ObjectKeyFromObject(repository)
	live := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	err := r.Client.Get(ctx, key, live)
	if apierrors.IsNotFound(err) {
		// The cache lacks what was created a moment ago, and all that is someone else's.
		err = r.APIReader.Get(ctx, key, live)
	}
	missing := apierrors.IsNotFound(err)
	if err != nil && !missing {
		return fmt.Errorf("reading the ConfigMap: %w", err)
	}
	if !missing && !metav1.IsControlledBy(live, repository) {
		return errNameTaken
	}

	// Starting from what is there keeps the labels and annotations of others.
	desired := live.DeepCopy()
	desired.Data, desired.BinaryData = settingsOf(repository.Spec), nil
	metav1.SetMetaDataLabel(&desired.ObjectMeta, managedByLabel, operatorName)
	if err := ctrl.SetControllerReference(repository, desired, r.Client.Scheme()); err != nil {
		return err
	}
	if missing {
		err = r.Client.Create(ctx, desired)
	} else if !equality.Semantic.DeepEqual(live, desired) {
		err = r.Client.Update(ctx, desired)
	}
	if err != nil {
		return fmt.Errorf("writing the ConfigMap: %w", err)
	}
	return nil
}

// updateStatus reports the outcome of syncConfigMap, if that is news.
func (r *RepositoryReconciler) updateStatus(ctx context.Context, repository *sourcev1.Repository, syncErr error) error {
	// Starting from the old status keeps the time of the last transition.
	status := &sourcev1.RepositoryStatus{}
	proto.Merge(status, repository.Status)
	status.ObservedGeneration = uint32(repository.Generation)

	ready := &sourcev1.Condition{Type: sourcev1.ConditionReady, Status: string(metav1.ConditionFalse), ObservedGeneration: status.ObservedGeneration}
	switch {
	case errors.Is(syncErr, errNameTaken):
		ready.Reason, ready.Message = "NameTaken", syncErr.Error()
	case syncErr != nil:
		ready.Reason, ready.Message = "PublishFailed", syncErr.Error()
	default:
		ready.Status, ready.Reason, ready.Message = string(metav1.ConditionTrue), "Published", "The ConfigMap matches the spec"
		status.Ref = refOf(repository.Spec)
	}
	status.Conditions = sourcev1.SetCondition(status.Conditions, ready)

	// Messages are compared with proto.Equal: reflect.DeepEqual would see their internal state too.
	if proto.Equal(status, repository.Status) {
		return nil
	}
	repository.Status = status
	err := r.Client.Status().Update(ctx, repository)
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// If the cache was behind, catching up triggers another pass.
		return nil
	}
	return fmt.Errorf("updating the status: %w", err)
}
