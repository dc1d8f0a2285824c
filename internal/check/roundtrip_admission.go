package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"

	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// unmutatedLabel takes an object past the mutating webhooks, once exemptFromMutation has been called.
const unmutatedLabel = "ctrldev.dev/unmutated"

// isDenial tells the decision of an admission webhook or policy, which loses nothing, from a failure to convert or to call.
func isDenial(err error) bool {
	return strings.Contains(err.Error(), `" denied the request`) || strings.Contains(err.Error(), "' denied request")
}

func (r *rig) exemptFromMutation(ctx context.Context) error {
	api := r.client.Core.AdmissionregistrationV1().MutatingWebhookConfigurations()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		list, err := api.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, configuration := range list.Items {
			for i, webhook := range configuration.Webhooks {
				selector := cmp.Or(webhook.ObjectSelector, &metav1.LabelSelector{})
				if !slices.ContainsFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool { return e.Key == unmutatedLabel }) {
					selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: unmutatedLabel, Operator: metav1.LabelSelectorOpDoesNotExist})
				}
				configuration.Webhooks[i].ObjectSelector = selector
			}
			if _, err := api.Update(ctx, &configuration, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}

// storedUnmutated returns what only the conversion makes of a new object, since a dry run is converted too.
// It returns nil if the object needs its webhook's defaults.
func (t *trips) storedUnmutated(ctx context.Context, origin crd.Version, object *unstructured.Unstructured) *unstructured.Unstructured {
	twin := object.DeepCopy()
	twin.SetLabels(labels.Merge(twin.GetLabels(), labels.Set{unmutatedLabel: "true"}))
	converted, err := t.apiIn(origin.Name).Create(ctx, twin, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return nil
	}
	return converted
}

// lossesInStoring leaves out what a mutating webhook has done.
func (t *trips) lossesInStoring(object, stored, unmutated *unstructured.Unstructured) []trace.Change {
	if unmutated == nil {
		// What is gone altogether is seldom a webhook's work.
		return slices.DeleteFunc(losses(object, stored), func(c trace.Change) bool {
			if c.New != nil {
				t.warn(c.Path, "%s changes when it is stored from %s, by a webhook or by the conversion", c.Path, object.GroupVersionKind().Version)
			}
			return c.New != nil
		})
	}
	converted := losses(object, unmutated)
	return slices.DeleteFunc(losses(object, stored), func(c trace.Change) bool {
		return !slices.ContainsFunc(converted, func(other trace.Change) bool { return other.Path == c.Path })
	})
}
