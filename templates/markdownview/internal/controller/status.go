package controller

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	viewv1 "example.com/markdownview/api/v1"
)

// statusOf works out a view's status from what a pass has seen.
func statusOf(view *viewv1.MarkdownView, seen observation) viewv1.MarkdownViewStatus {
	status := viewv1.MarkdownViewStatus{
		ObservedGeneration: view.Generation,
		Replicas:           seen.deployment.Status.Replicas,
		ReadyReplicas:      seen.deployment.Status.ReadyReplicas,
		Selector:           labels.FormatLabels(labelsFor(view)),
		// Starting from the old conditions keeps the time of their last transition.
		Conditions: slices.Clone(view.Status.Conditions),
	}
	report := func(available, degraded metav1.ConditionStatus, reason, message string) {
		condition := metav1.Condition{ObservedGeneration: view.Generation, Reason: reason, Message: message}
		condition.Type, condition.Status = viewv1.ConditionAvailable, available
		meta.SetStatusCondition(&status.Conditions, condition)
		condition.Type, condition.Status = viewv1.ConditionDegraded, degraded
		meta.SetStatusCondition(&status.Conditions, condition)
	}

	// A Deployment's status describes an earlier spec until its own controller has caught up.
	current := !seen.changed && seen.deployment.Status.ObservedGeneration == seen.deployment.Generation
	switch failure := rolloutFailure(&seen.deployment); {
	case seen.err != nil:
		report(metav1.ConditionFalse, metav1.ConditionTrue, "ApplyFailed", seen.err.Error())
	case view.Spec.Paused:
		report(metav1.ConditionUnknown, metav1.ConditionFalse, "Paused", "Changes wait until spec.paused is cleared")
	case current && rolledOut(&seen.deployment):
		report(metav1.ConditionTrue, metav1.ConditionFalse, "Serving", "Every replica serves the current spec")
	case current && failure != "":
		report(metav1.ConditionFalse, metav1.ConditionTrue, "RolloutFailed", failure)
	default:
		report(metav1.ConditionFalse, metav1.ConditionFalse, "RollingOut", "Waiting for the viewer pods")
	}
	return status
}

// rolledOut reports whether all the wanted pods are new and available, and no old one is left.
func rolledOut(deployment *appsv1.Deployment) bool {
	want, have := ptr.Deref(deployment.Spec.Replicas, 1), deployment.Status
	return have.Replicas == want && have.UpdatedReplicas == want && have.AvailableReplicas == want
}

// rolloutFailure returns the Deployment's own account of why it is stuck, if it is.
func rolloutFailure(deployment *appsv1.Deployment) string {
	for _, c := range deployment.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue ||
			c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse {
			return c.Reason + ": " + c.Message
		}
	}
	return ""
}

// updateStatus stores status if it is new, and records an Event if the view has changed its state.
func (r *MarkdownViewReconciler) updateStatus(ctx context.Context, view *viewv1.MarkdownView, status viewv1.MarkdownViewStatus) error {
	if equality.Semantic.DeepEqual(view.Status, status) {
		return nil
	}
	was := meta.FindStatusCondition(view.Status.Conditions, viewv1.ConditionDegraded)
	now := *meta.FindStatusCondition(status.Conditions, viewv1.ConditionDegraded)

	view.Status = status
	err := r.Client.Status().Update(ctx, view)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The cache was behind. Catching up triggers another pass.
		return nil
	} else if err != nil {
		return fmt.Errorf("updating the status: %w", err)
	}

	if was == nil || was.Reason != now.Reason {
		eventType := corev1.EventTypeNormal
		if now.Status == metav1.ConditionTrue {
			eventType = corev1.EventTypeWarning
		}
		// The API server refuses a note of more than 1024 bytes.
		r.Recorder.Eventf(view, nil, eventType, now.Reason, "Reconcile", "%.250s", now.Message)
	}
	return nil
}
