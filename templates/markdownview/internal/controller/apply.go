package controller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	viewv1 "example.com/markdownview/api/v1"
)

// configuration is the part of an object that the operator has an opinion on.
type configuration interface {
	runtime.ApplyConfiguration
	GetKind() *string
	GetName() *string
}

// apply reads an object into live, and server-side applies desired if that would change it.
//
// extract reduces live to the fields that the operator set, so the server's defaults and the fields
// of other controllers make no difference, while an edit to one of the operator's fields is undone.
func apply[Object client.Object, Config configuration](
	ctx context.Context, r *MarkdownViewReconciler, view *viewv1.MarkdownView,
	desired Config, live Object, extract func(Object, string) (Config, error),
) (changed bool, err error) {
	key := client.ObjectKey{Namespace: view.Namespace, Name: *desired.GetName()}
	what := *desired.GetKind() + " " + key.Name

	err = r.Client.Get(ctx, key, live)
	if apierrors.IsNotFound(err) {
		// The cache lacks what was created a moment ago, and all that is someone else's.
		err = r.APIReader.Get(ctx, key, live)
	}
	switch {
	case apierrors.IsNotFound(err):
	case err != nil:
		return false, fmt.Errorf("reading %s: %w", what, err)
	case live.GetLabels()[managedByLabel] != operatorName && !metav1.IsControlledBy(live, view):
		return false, fmt.Errorf("%s exists and does not belong to this MarkdownView", what)
	default:
		current, err := extract(live, operatorName)
		if err != nil {
			return false, fmt.Errorf("reading the managed fields of %s: %w", what, err)
		}
		if equality.Semantic.DeepEqual(current, desired) {
			return false, nil
		}
	}

	if err := r.Client.Apply(ctx, desired, client.FieldOwner(operatorName), client.ForceOwnership); err != nil {
		return false, fmt.Errorf("applying %s: %w", what, err)
	}
	r.Recorder.Eventf(view, nil, corev1.EventTypeNormal, "Applied"+*desired.GetKind(), "Apply", "Applied %s", what)
	return true, nil
}
