package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// prune deletes what ctrldev created for an earlier overlay and wanted lacks.
// CRDs and Namespaces stay, and stay recorded, because the user's objects would go with them.
func (r *run) prune(ctx context.Context, wanted manifest.Set) error {
	keep := r.kinds.keys(wanted)
	keep[r.client.probeAddress().key()] = true
	unwanted := r.inventory.Overlay.where(func(old *record) bool {
		return !keep[old.key()] && old.Kind != manifest.KindNamespace && (old.Kind != manifest.KindCRD || old.Converts)
	})
	if len(unwanted) == 0 {
		return nil
	}
	var err error
	for _, old := range unwanted {
		if err = r.retire(ctx, old); err != nil {
			err = fmt.Errorf("pruning %s: %w", old, err)
			break
		}
	}
	return errors.Join(err, r.inventory.save(r.project))
}

func (r *run) retire(ctx context.Context, old *record) error {
	if old.Kind == manifest.KindCRD {
		// No manager converts this kind any longer, and a kind that cannot be listed stalls garbage collection.
		if _, err := r.client.stopConversion(ctx, old.Name); err != nil {
			return err
		}
		old.Converts = false
		return nil
	}
	_, served := r.kinds[schema.GroupVersionKind{Group: old.Group, Version: old.Version, Kind: old.Kind}]
	moved := r.inventory.dependency(old.address) || r.inventory.Samples[old.key()] != nil
	if served && !moved && !old.Foreign {
		live, err := r.client.lookUp(ctx, old.address)
		if err != nil {
			return err
		}
		if live != nil && (live.UID == old.UID || ownedFields(live, kube.FieldManager) != "") {
			if err := r.deletePastOwnWebhooks(ctx, old.address); err != nil {
				return err
			}
			r.changes.Pruned = append(r.changes.Pruned, old.String())
		}
	}
	delete(r.inventory.Overlay, old.key())
	return nil
}

func (r *run) deletePastOwnWebhooks(ctx context.Context, at address) error {
	return proc.Poll(ctx, applyPatience, func() (bool, error) {
		err := r.client.delete(ctx, at)
		name := unreachableWebhook(err)
		if name == "" {
			return true, err
		}
		return time.Since(r.firstUnanswered()) > webhookPatience, errors.Join(err, r.liftWebhook(ctx, name))
	})
}
