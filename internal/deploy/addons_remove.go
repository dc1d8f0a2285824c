package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// RemoveAddons deletes what ctrldev created for the add-ons that are not among the wanted.
func (d *Deployer) RemoveAddons(ctx context.Context, wanted []string) error {
	unwanted := func(installed *inventory) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(installed.Addons)), func(name string) bool { return slices.Contains(wanted, name) })
	}
	// Most projects have none, and are spared the requests of a turn.
	installed, err := loadInventory(d.project)
	if err != nil || len(unwanted(installed)) == 0 {
		return err
	}
	names := strings.Join(unwanted(installed), ", ")
	step := d.ui.Step("Removing the add-on %s", names)
	defer step.Close()
	changes, err := d.takeTurn(ctx, func(r *run) error {
		leaving := unwanted(r.inventory)
		err := r.retireAddons(ctx, leaving, nil)
		for _, name := range leaving {
			if r.inventory.Addons[name].Answered = false; len(r.inventory.Addons[name].Objects) == 0 {
				delete(r.inventory.Addons, name)
			}
		}
		return errors.Join(err, r.inventory.save(r.project))
	})
	if err != nil {
		return fmt.Errorf("removing the add-on %s: %w", names, err)
	}
	if !changes.Empty() {
		step.Done("Removed the add-on %s: %s", names, changes)
	}
	return nil
}

// retiree is a recorded object that its add-on no longer has.
type retiree struct {
	*record
	addon string
	// deleted says that ctrldev has deleted it, and held that it stays recorded.
	deleted, held bool
}

// retireAddons deletes the objects of the named add-ons that wanted lacks, in the reverse of the order of applying.
// So no webhook outlives its server, and a controller can still finalize its own objects.
func (r *run) retireAddons(ctx context.Context, names []string, wanted manifest.Set) error {
	keep := r.kinds.keys(wanted)
	for current := interceptors; current >= definitions; current-- {
		var staged []*retiree
		for _, name := range names {
			for _, old := range r.inventory.Addons[name].Objects.where(func(old *record) bool {
				return !keep[old.key()] && stageOfKind(schema.GroupKind{Group: old.Group, Kind: old.Kind}) == current
			}) {
				staged = append(staged, &retiree{record: old, addon: name})
			}
		}
		if err := kube.Each(ctx, staged, func(ctx context.Context, old *retiree) error { return r.retireFromAddon(ctx, old, names) }); err != nil {
			return err
		}
		var held []string
		for _, old := range staged {
			if old.deleted {
				r.changes.Pruned = append(r.changes.Pruned, old.String())
			}
			if old.held {
				held = append(held, old.Name)
			} else {
				delete(r.inventory.Addons[old.addon].Objects, old.key())
			}
		}
		// Each later run looks at them again, and has nothing new to say.
		if len(held) > 0 && len(r.changes.Pruned) > 0 {
			r.ui.Notef("Kept the CRDs that still have objects: %s. The first run that finds one empty deletes it.", manifest.Summarize(held))
		}
	}
	return nil
}

// retireFromAddon deletes an object if it is ctrldev's, and only the leaving add-ons have it. A Namespace always stays.
func (r *run) retireFromAddon(ctx context.Context, old *retiree, leaving []string) error {
	if old.Kind == manifest.KindNamespace {
		return nil
	}
	if old.Converts {
		// A kind that cannot be listed stalls garbage collection.
		if _, err := r.client.stopConversion(ctx, old.Name); err != nil {
			return err
		}
	}
	shared := r.inventory.dependency(old.address, leaving...) || cmp.Or(r.inventory.Overlay[old.key()], r.inventory.Samples[old.key()]) != nil
	live, err := r.client.lookUp(ctx, old.address)
	if err != nil || live == nil || old.Foreign || live.UID != old.UID && ownedFields(live, addonOwner(old.addon)) == "" || shared {
		return err
	}
	if old.Kind == manifest.KindCRD {
		if old.held, err = r.client.hasObjects(ctx, old.Name); err != nil || old.held {
			return err
		}
	} else if live.Annotations["helm.sh/resource-policy"] == "keep" {
		return nil
	}
	// A workload is gone only once its pods are: until then they would pass for a running add-on.
	propagation := metav1.DeletePropagationBackground
	if stageOfKind(schema.GroupKind{Group: old.Group, Kind: old.Kind}) == workloads {
		propagation = metav1.DeletePropagationForeground
	}
	err = r.client.Metadata.Resource(old.resource()).Namespace(old.Namespace).Delete(ctx, old.Name, metav1.DeleteOptions{PropagationPolicy: &propagation})
	if old.deleted = err == nil; old.deleted {
		err = r.client.awaitGone(ctx, old.address, kube.ReadyPatience)
	}
	if err == nil && old.Kind == manifest.KindCRD {
		err = r.client.awaitUnserved(ctx, schema.ParseGroupResource(old.Name))
	}
	if kube.IgnoreNotFound(err) != nil {
		return failure.Hint(fmt.Errorf("deleting %s: %w", old, err),
			"see `ctrldev kubectl describe %s %s -n %s`", old.Resource, old.Name, cmp.Or(old.Namespace, metav1.NamespaceDefault))
	}
	return nil
}

// awaitUnserved waits for discovery, by which a later step tells whether the cluster lacks a kind.
func (c client) awaitUnserved(ctx context.Context, resource schema.GroupResource) error {
	return proc.Poll(ctx, deletionPatience, func() (bool, error) {
		served, err := c.discover(ctx)
		for kind, listed := range served {
			if kind.Group == resource.Group && listed.Name == resource.Resource {
				return false, errors.New("the API server still serves it")
			}
		}
		return true, err
	})
}

func (c client) hasObjects(ctx context.Context, crdName string) (bool, error) {
	kind, err := c.served(ctx, crdName)
	if err != nil || kind.Version == "" {
		// Objects that cannot be listed may exist all the same.
		return err == nil, kube.IgnoreNotFound(err)
	}
	list, err := c.Metadata.Resource(kind.resource()).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return false, fmt.Errorf("listing %s: %w", crdName, err)
	}
	return len(list.Items) > 0, nil
}
