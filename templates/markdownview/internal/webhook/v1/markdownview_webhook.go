// Package v1 defaults and validates version 1 of MarkdownView.
package v1

import (
	"cmp"
	"context"
	"errors"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	viewv1 "example.com/markdownview/api/v1"
)

// +kubebuilder:webhook:name=default.markdownview.view.example.com,path=/mutate-view-example-com-v1-markdownview,mutating=true,groups=view.example.com,versions=v1,resources=markdownviews,verbs=create;update,failurePolicy=fail,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=validate.markdownview.view.example.com,path=/validate-view-example-com-v1-markdownview,mutating=false,groups=view.example.com,versions=v1,resources=markdownviews,verbs=create;update,failurePolicy=fail,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=scale.markdownview.view.example.com,path=/validate-autoscaling-v1-scale,mutating=false,groups=view.example.com,versions=v1,resources=markdownviews/scale,verbs=update,failurePolicy=fail,sideEffects=None,admissionReviewVersions=v1

// SetupMarkdownViewWebhookWithManager serves the webhooks. viewerImage is the default of spec.viewerImage.
func SetupMarkdownViewWebhookWithManager(mgr ctrl.Manager, viewerImage string) error {
	return errors.Join(
		ctrl.NewWebhookManagedBy(mgr, &viewv1.MarkdownView{}).
			WithDefaulter(defaulter{viewerImage}).
			WithValidator(viewValidator{}).
			Complete(),
		// kubectl scale and autoscalers write to a subresource, which the webhooks above never see.
		ctrl.NewWebhookManagedBy(mgr, &autoscalingv1.Scale{}).
			WithValidator(scaleValidator{}).
			Complete(),
	)
}

type defaulter struct{ viewerImage string }

func (d defaulter) Default(_ context.Context, view *viewv1.MarkdownView) error {
	view.Spec.ViewerImage = cmp.Or(view.Spec.ViewerImage, d.viewerImage)
	view.Spec.Replicas = cmp.Or(view.Spec.Replicas, new(viewv1.MinReplicas))
	return nil
}
