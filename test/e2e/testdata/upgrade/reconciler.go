package main

import (
	"context"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const finalizer = "example.com/backup"

type reconciler struct {
	client.Client
	uncached client.Reader
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var db Database
	if err := r.Get(ctx, request.NamespacedName, &db); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return ctrl.Result{}, r.converge(ctx, &db)
}

func (r *reconciler) converge(ctx context.Context, db *Database) error {
	if db.DeletionTimestamp != nil {
		controllerutil.RemoveFinalizer(db, finalizer)
		return client.IgnoreNotFound(r.Update(ctx, db))
	} else if controllerutil.AddFinalizer(db, finalizer) {
		return r.Update(ctx, db)
	}
	if err := r.keepWorkload(ctx, db); err != nil {
		return err
	}
	if err := r.keepSettings(ctx, db); err != nil || db.Status.ObservedGeneration == db.Generation {
		return err
	}
	db.Status.ObservedGeneration = db.Generation
	return r.Status().Update(ctx, db)
}

func (r *reconciler) keepWorkload(ctx context.Context, db *Database) error {
	workload := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: db.Namespace, Name: db.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r, workload, func() error {
		labels, pod := map[string]string{"database": db.Name}, &workload.Spec.Template
		workload.Spec.Replicas, workload.Spec.Selector, pod.Labels = &db.Spec.Size, &metav1.LabelSelector{MatchLabels: labels}, labels
		if len(pod.Spec.Containers) == 0 {
			pod.Spec.Containers = []corev1.Container{{Name: "database", Image: "registry.invalid/database:v1"}}
		}
		return ctrl.SetControllerReference(db, workload, r.Scheme())
	})
	return err
}

func (r *reconciler) keepSettings(ctx context.Context, db *Database) error {
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: db.Namespace, Name: db.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r, settings, func() error {
		settings.Data = map[string]string{"size": strconv.Itoa(int(db.Spec.Size))}
		return ctrl.SetControllerReference(db, settings, r.Scheme())
	})
	if err != nil || db.Spec.Zone == "" {
		return err
	}
	return client.IgnoreNotFound(r.uncached.Get(ctx, client.ObjectKey{Name: db.Spec.Zone}, &corev1.Node{}))
}
