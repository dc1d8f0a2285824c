// Package controller keeps a ConfigMap, a Deployment and a Service in step with each MarkdownView.
//
// desired.go says what they should be, apply.go makes it so, and status.go and metrics.go report
// the outcome.
package controller

import (
	"cmp"
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	viewv1 "example.com/markdownview/api/v1"
)

// MarkdownViewReconciler reconciles MarkdownViews.
type MarkdownViewReconciler struct {
	// Client reads from the manager's cache, and APIReader from the API server.
	Client    client.Client
	APIReader client.Reader
	Recorder  events.EventRecorder
	// ViewerImage serves the views that were stored while the webhooks were off.
	ViewerImage string
}

// CacheOptions keeps the rest of the cluster's ConfigMaps, Deployments and Services out of memory.
func CacheOptions() cache.Options {
	ours := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{managedByLabel: operatorName})}
	return cache.Options{ByObject: map[client.Object]cache.ByObject{
		&corev1.ConfigMap{}:  ours,
		&appsv1.Deployment{}: ours,
		&corev1.Service{}:    ours,
	}}
}

// SetupWithManager has a view reconciled whenever it, or an object that it owns, changes.
func (r *MarkdownViewReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&viewv1.MarkdownView{}).
		Owns(&corev1.ConfigMap{}).
		Owns(&appsv1.Deployment{}).
		Owns(&corev1.Service{}).
		Complete(r)
}

// +kubebuilder:rbac:groups=view.example.com,resources=markdownviews,verbs=get;list;watch
// +kubebuilder:rbac:groups=view.example.com,resources=markdownviews/status,verbs=update
// +kubebuilder:rbac:groups=view.example.com,resources=markdownviews/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps;services,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Reconcile brings one view's objects and status up to date. It writes nothing if they already are.
func (r *MarkdownViewReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	log := ctrl.LoggerFrom(ctx)

	view := &viewv1.MarkdownView{}
	err := r.Client.Get(ctx, req.NamespacedName, view)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if apierrors.IsNotFound(err) || !view.DeletionTimestamp.IsZero() {
		// The garbage collector follows the owner references, so no finalizer is needed.
		forgetMetrics(req.NamespacedName)
		return ctrl.Result{}, nil
	}

	seen := r.sync(ctx, view)
	status := statusOf(view, seen)
	recordMetrics(req.NamespacedName, status)
	if err := errors.Join(seen.err, r.updateStatus(ctx, view, status)); err != nil {
		return ctrl.Result{}, err
	}

	log.Info("Reconciled", "generation", view.Generation, "ready", status.ReadyReplicas)
	return ctrl.Result{}, nil
}

// observation is what one pass learned about a view's objects.
type observation struct {
	// deployment is as it was before the pass, and empty if there was none.
	deployment appsv1.Deployment
	// changed is true if the pass wrote to the Deployment, which starts a rollout.
	changed bool
	err     error
}

// sync applies the view's objects, unless it is paused.
func (r *MarkdownViewReconciler) sync(ctx context.Context, view *viewv1.MarkdownView) (seen observation) {
	key := client.ObjectKey{Namespace: view.Namespace, Name: view.ViewerName()}
	if seen.err = client.IgnoreNotFound(r.Client.Get(ctx, key, &seen.deployment)); seen.err != nil || view.Spec.Paused {
		return seen
	}

	// The ConfigMap goes first, because new pods mount it.
	if _, seen.err = apply(ctx, r, view, configMapFor(view), &corev1.ConfigMap{}, corev1ac.ExtractConfigMap); seen.err != nil {
		return seen
	}
	deployment := deploymentFor(view, cmp.Or(view.Spec.ViewerImage, r.ViewerImage))
	if seen.changed, seen.err = apply(ctx, r, view, deployment, &seen.deployment, appsv1ac.ExtractDeployment); seen.err != nil {
		return seen
	}
	_, seen.err = apply(ctx, r, view, serviceFor(view), &corev1.Service{}, corev1ac.ExtractService)
	return seen
}
