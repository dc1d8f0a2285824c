package v1

import (
	"context"
	"fmt"
	"maps"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	viewv1 "example.com/markdownview/api/v1"
)

const summaryFile = "SUMMARY.md"

// viewValidator holds all of the rules. A rule in the CRD's schema would end the request
// before it got here, and the user would learn of their mistakes one at a time.
type viewValidator struct{}

func (viewValidator) ValidateCreate(_ context.Context, view *viewv1.MarkdownView) (admission.Warnings, error) {
	errs := slices.Concat(validateName(view), validateMarkdowns(view.Spec.Markdowns))
	if view.Spec.Replicas != nil {
		errs = append(errs, validateReplicas(*view.Spec.Replicas)...)
	}
	return nil, refuse(view.Name, errs)
}

func (v viewValidator) ValidateUpdate(ctx context.Context, _, view *viewv1.MarkdownView) (admission.Warnings, error) {
	if !view.DeletionTimestamp.IsZero() {
		// Finalizers must be removable even from a view that today's rules would refuse.
		return nil, nil
	}
	return v.ValidateCreate(ctx, view)
}

func (viewValidator) ValidateDelete(context.Context, *viewv1.MarkdownView) (admission.Warnings, error) {
	return nil, nil
}

type scaleValidator struct{}

func (scaleValidator) ValidateCreate(_ context.Context, scale *autoscalingv1.Scale) (admission.Warnings, error) {
	return nil, refuse(scale.Name, validateReplicas(scale.Spec.Replicas))
}

func (v scaleValidator) ValidateUpdate(ctx context.Context, _, scale *autoscalingv1.Scale) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, scale)
}

func (scaleValidator) ValidateDelete(context.Context, *autoscalingv1.Scale) (admission.Warnings, error) {
	return nil, nil
}

func validateName(view *viewv1.MarkdownView) (errs field.ErrorList) {
	for _, problem := range validation.IsDNS1035Label(view.ViewerName()) {
		detail := fmt.Sprintf("a Service cannot be named %s: %s", view.ViewerName(), problem)
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), view.Name, detail))
	}
	return errs
}

func validateMarkdowns(files map[string]string) (errs field.ErrorList) {
	path := field.NewPath("spec", "markdowns")
	if _, found := files[summaryFile]; !found {
		errs = append(errs, field.Required(path.Key(summaryFile), "mdBook reads the table of contents from it"))
	}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		size += len(files[name])
		for _, problem := range validation.IsConfigMapKey(name) {
			errs = append(errs, field.Invalid(path.Key(name), name, problem))
		}
	}
	// ConfigMaps share this limit with Secrets.
	if size > corev1.MaxSecretSize {
		errs = append(errs, field.TooLong(path, "", corev1.MaxSecretSize))
	}
	return errs
}

func validateReplicas(replicas int32) field.ErrorList {
	if replicas < viewv1.MinReplicas || replicas > viewv1.MaxReplicas {
		detail := fmt.Sprintf("must be from %d to %d", viewv1.MinReplicas, viewv1.MaxReplicas)
		return field.ErrorList{field.Invalid(field.NewPath("spec", "replicas"), replicas, detail)}
	}
	return nil
}

func refuse(name string, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(viewv1.SchemeGroupVersion.WithKind("MarkdownView").GroupKind(), name, errs)
}
