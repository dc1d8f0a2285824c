package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	widgetLabel = "example.com/widget"
	finalizer   = "example.com/outside"
)

var started = time.Now()

type reconciler struct {
	client.Client
	uncached client.Reader
	givenUp  map[types.UID]bool
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	w := &Widget{}
	if err := r.uncached.Get(ctx, req.NamespacedName, w); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if w.DeletionTimestamp != nil {
		return ctrl.Result{}, r.finalize(ctx, w)
	}
	return ctrl.Result{}, r.sync(ctx, w)
}

func outside(w *Widget) string { return filepath.Join(os.Getenv("OUTSIDE"), w.Name) }

func (r *reconciler) finalize(ctx context.Context, w *Widget) error {
	if w.Name != "outside-leak" {
		if err := os.RemoveAll(outside(w)); err != nil {
			return err
		}
	}
	if w.Name != "stuck-finalizer" && controllerutil.RemoveFinalizer(w, finalizer) {
		return r.Update(ctx, w)
	}
	return nil
}

func (r *reconciler) sync(ctx context.Context, w *Widget) error {
	if r.givenUp[w.UID] || w.Name == "no-repair" && w.Status.ObservedGeneration == w.Generation {
		return nil
	}
	if controllerutil.AddFinalizer(w, finalizer) {
		if err := r.Update(ctx, w); apierrors.IsInternalError(err) && w.Name == "swallowed-error" {
			r.givenUp[w.UID] = true
			return nil
		} else if err != nil {
			return err
		}
	}
	if err := os.WriteFile(outside(w), nil, 0o600); err != nil {
		return err
	}

	before := w.Status
	if w.Name != "one-step" || w.Generation == before.ObservedGeneration+1 {
		w.Status.Size = w.Spec.Size
	}
	if w.Name != "stale-generation" || before.ObservedGeneration == 0 {
		w.Status.ObservedGeneration = w.Generation
	}
	if w.Status.Child == "" {
		w.Status.Child = childName(w)
	}
	switch w.Name {
	case "hot-loop":
		w.Status.Note = fmt.Sprint("seen at version ", w.ResourceVersion)
	case "start-time":
		w.Status.Note = "served since " + started.Format(time.RFC3339Nano)
	case "forbidden":
		_ = r.uncached.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "overrides"}, &corev1.Secret{})
	}
	if err := r.syncChild(ctx, w); err != nil || w.Status == before {
		return err
	}
	return r.Status().Update(ctx, w)
}

// childName differs from run to run, which is no bug as long as every process arrives at the same one.
func childName(w *Widget) string {
	seed := string(w.UID)
	if w.Name == "duplicate" {
		seed += started.String()
	}
	return fmt.Sprintf("%s-%.4x", w.Name, sha256.Sum256([]byte(seed)))
}

func (r *reconciler) syncChild(ctx context.Context, w *Widget) error {
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Status.Child}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, child, func() error {
		child.Labels = map[string]string{widgetLabel: w.Name}
		child.Data = map[string]string{"size": fmt.Sprint(w.Status.Size), "key": fmt.Sprintf("%x", sha256.Sum256([]byte(w.UID)))}
		if w.Name == "orphan" {
			return nil
		}
		return controllerutil.SetControllerReference(w, child, r.Scheme())
	})
	return err
}
