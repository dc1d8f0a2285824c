package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// Addon is a rendered chart.
type Addon struct {
	Name, Namespace string
	Objects         manifest.Set
	// Simulated says that the cluster runs no pods.
	Simulated bool
}

func addonOwner(name string) string { return kube.FieldManager + "-addon-" + name }

// InstallAddon makes the cluster hold an add-on's objects and none that it had before, and waits for its workloads and webhooks.
func (d *Deployer) InstallAddon(ctx context.Context, addon Addon) (Changes, error) {
	step := d.ui.Step("Installing the add-on %s", addon.Name)
	defer step.Close()
	changes, err := d.installAddon(ctx, addon)
	if err != nil {
		return changes, fmt.Errorf("the add-on %s: %w", addon.Name, err)
	}
	if !changes.Empty() {
		step.Done("Add-on %s: %s", addon.Name, changes)
	}
	return changes, nil
}

func (d *Deployer) installAddon(ctx context.Context, addon Addon) (Changes, error) {
	objects, _, err := manifest.Normalize(addon.Objects, addon.Namespace)
	if err != nil {
		return Changes{}, err
	}
	if addon.Simulated {
		objects = d.simulate(addon.Name, objects)
	}
	var answered bool
	changes, err := d.takeTurn(ctx, func(r *run) (err error) {
		if r.inventory.Addons[addon.Name] == nil {
			r.inventory.Addons[addon.Name] = &addonRecord{Objects: records{}}
		}
		recorded := r.inventory.Addons[addon.Name]
		if objects, err = r.withCertificates(ctx, objects); err != nil {
			return err
		}
		// Until it is known to be unchanged, an interruption must not leave it marked.
		answered, recorded.Answered = recorded.Answered, false
		if err := r.applyInOrder(ctx, objects, policy{records: recorded.Objects, owner: addonOwner(addon.Name), jobsRunOnce: true}); err != nil {
			return err
		}
		if err := r.retireAddons(ctx, []string{addon.Name}, objects); err != nil {
			return err
		}
		answered = answered && r.changes.Empty()
		recorded.Answered = answered
		return r.inventory.save(r.project)
	})
	if err != nil || addon.Simulated {
		return changes, err
	}
	if err := kube.Each(ctx, objects, d.client.AwaitWorkload); err != nil || answered {
		return changes, withAddonHint(err, addon)
	}
	return changes, d.awaitAddonWebhooks(ctx, addon, objects)
}

// simulate leaves out what would have the API server call pods that do not run.
func (d *Deployer) simulate(name string, objects manifest.Set) manifest.Set {
	if slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool { return stageOf(object) == workloads }) {
		d.once.Say(d.ui.Notef, fmt.Sprintf("The pods of the add-on %s are simulated: the cluster has its kinds, but none of its programs or webhooks run. "+
			"They do with --cluster kind.", name))
	}
	for _, object := range objects {
		if manifest.HasConversionWebhook(object) {
			unstructured.RemoveNestedField(object.Object, "spec", "conversion")
		}
	}
	return slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
		return manifest.IsWebhookConfiguration(object) || object.GetKind() == manifest.KindAPIService
	})
}

// awaitAddonWebhooks records its success, because probing takes writes, which a run that changes nothing must not make.
func (d *Deployer) awaitAddonWebhooks(ctx context.Context, addon Addon, objects manifest.Set) error {
	if slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool {
		return manifest.IsWebhookConfiguration(object) || manifest.HasConversionWebhook(object)
	}) {
		// Whatever injects its CA may first have to win an election.
		err := proc.Poll(ctx, ownCertificatePatience, func() (bool, error) {
			err := d.AwaitWebhooks(ctx, &manifest.Plan{Objects: objects})
			return !mentions(err, "x509:", "tls:"), err
		})
		if err != nil && ctx.Err() == nil {
			// Its own hint is about the manager.
			err = errors.New(err.Error())
		}
		if err != nil {
			return withAddonHint(err, addon)
		}
	}
	_, err := d.takeTurn(ctx, func(r *run) error {
		if recorded := r.inventory.Addons[addon.Name]; recorded != nil {
			recorded.Answered = true
		}
		return r.inventory.save(r.project)
	})
	return err
}

func withAddonHint(err error, addon Addon) error {
	return failure.Hint(err, "see `ctrldev kubectl get pods -n %s`; the add-on's `values` change what its chart deploys", addon.Namespace)
}
