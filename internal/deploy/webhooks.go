package deploy

import (
	"context"
	"encoding/json"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// webhookConfiguration is what mutating and validating configurations have in common.
type webhookConfiguration struct {
	Webhooks []struct {
		Name         string                          `json:"name"`
		ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
	} `json:"webhooks"`
}

// RemoveWebhooks stops the API server from calling the manager, so that no write waits for it.
// Until the next Install, the versions of a custom resource differ only in their apiVersion.
func (d *Deployer) RemoveWebhooks(ctx context.Context) error {
	_, err := d.takeTurn(ctx, func(r *run) error {
		_, err := r.suspendWebhooks(ctx)
		return err
	})
	return err
}

func isAdmission(old *record) bool {
	return old.Kind == manifest.KindMutatingWebhook || old.Kind == manifest.KindValidatingWebhook
}

// suspendWebhooks removes the project's webhooks and APIServices. Even if it fails, restore puts back what it removed.
func (r *run) suspendWebhooks(ctx context.Context) (restore func(context.Context) error, err error) {
	var undo []func(context.Context) error
	restore = func(ctx context.Context) error {
		return kube.Each(ctx, undo, func(ctx context.Context, step func(context.Context) error) error { return step(ctx) })
	}
	for _, old := range r.inventory.Overlay.where(func(old *record) bool {
		return old.Converts || isAdmission(old) && r.client.Guest != nil || !old.Foreign && (isAdmission(old) || old.Kind == manifest.KindAPIService)
	}) {
		var step func(context.Context) error
		switch {
		case old.Converts:
			step, err = r.client.stopConversion(ctx, old.Name)
		case old.Foreign:
			// It was taken over, and may not be deleted. The next Install fills it again.
			_, err = r.client.Metadata.Resource(old.resource()).Patch(ctx, old.Name, types.MergePatchType, []byte(`{"webhooks":null}`), metav1.PatchOptions{})
			err = kube.IgnoreNotFound(err)
		default:
			step, err = r.client.setAside(ctx, old.address)
		}
		if err != nil {
			return restore, fmt.Errorf("disconnecting %s from the manager: %w", old, err)
		}
		if step != nil {
			undo = append(undo, step)
		}
	}
	return restore, nil
}

// setAside deletes an object and returns how to create it again, which is nil if there was none.
func (c client) setAside(ctx context.Context, at address) (undo func(context.Context) error, err error) {
	resource := c.Dynamic.Resource(at.resource())
	live, err := resource.Get(ctx, at.Name, metav1.GetOptions{})
	if err != nil {
		return nil, kube.IgnoreNotFound(err)
	}
	return func(ctx context.Context) error {
		live.SetResourceVersion("")
		live.SetUID("")
		_, err := resource.Create(ctx, live, metav1.CreateOptions{})
		return err
	}, c.delete(ctx, at)
}

// stopConversion turns a CRD's conversion webhook off and returns how to turn it on again, which is nil if it was off.
func (c client) stopConversion(ctx context.Context, name string) (undo func(context.Context) error, err error) {
	if c.Guest != nil {
		// Without conversion, a write in another version would drop fields of other people's objects.
		return nil, nil
	}
	crd, err := c.definition(ctx, name)
	if err != nil || crd.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter {
		return nil, kube.IgnoreNotFound(err)
	}
	set := func(ctx context.Context, conversion apiextensionsv1.CustomResourceConversion) error {
		patch, err := json.Marshal([]map[string]any{{"op": "replace", "path": "/spec/conversion", "value": conversion}})
		if err == nil {
			_, err = c.Metadata.Resource(crdResource).Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{})
		}
		return kube.IgnoreNotFound(err)
	}
	return func(ctx context.Context) error { return set(ctx, crd.Spec.Conversion) },
		set(ctx, apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter})
}

// liftWebhook deletes the project's webhook configurations if the named webhook is in one of them.
// They are all served by the same manager, and the last stage of Install puts them back.
func (r *run) liftWebhook(ctx context.Context, name string) error {
	own := r.inventory.Overlay.where(func(old *record) bool { return isAdmission(old) && !old.Foreign })
	var found bool
	for _, old := range own {
		configuration, err := r.client.webhookConfiguration(ctx, old.address)
		if err != nil {
			return err
		}
		for _, webhook := range configuration.Webhooks {
			found = found || webhook.Name == name
		}
	}
	if !found {
		return nil
	}
	r.ui.Debugf("The webhook %s does not answer; applying without it.", name)
	return kube.Each(ctx, own, func(ctx context.Context, old *record) error { return r.client.delete(ctx, old.address) })
}

// webhookConfiguration returns an empty one if the cluster has none at that address.
func (c client) webhookConfiguration(ctx context.Context, at address) (*webhookConfiguration, error) {
	live, err := c.Dynamic.Resource(at.resource()).Get(ctx, at.Name, metav1.GetOptions{})
	if err != nil {
		return &webhookConfiguration{}, kube.IgnoreNotFound(err)
	}
	return manifest.Decode[webhookConfiguration](live)
}
