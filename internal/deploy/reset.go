package deploy

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	// finalizerPatience is how long the manager gets to clean up by itself.
	finalizerPatience = 3 * time.Second
	// requestPatience cuts short a request that waits for the webhook of a paused manager.
	requestPatience = 5 * time.Second
)

// Reset deletes the objects of every kind that the project has installed, on this branch or another, and
// returns how many there were. It removes finalizers that the manager does not, and gets past webhooks
// that are down or that forbid it. Objects that are part of the overlay stay. As a guest it deletes only the samples.
func (d *Deployer) Reset(ctx context.Context) (int, error) {
	var sweep *sweep
	_, err := d.takeTurn(ctx, func(r *run) (err error) {
		if len(r.inventory.Overlay) == 0 {
			return failure.Hint(errors.New("nothing was deleted, because there is no record of what the project has installed"), "run `ctrldev up` first")
		}
		if sweep, err = r.newSweep(ctx); err != nil {
			return err
		}
		defer func() { r.reportLeftBehind(ctx, sweep) }()
		// Samples of built-in kinds are not deleted, but they too return to what their files say.
		clear(r.inventory.Samples)
		if err := r.inventory.save(d.project); err != nil {
			return err
		}
		if err = sweep.run(ctx); err == nil || ctx.Err() != nil || d.client.Guest != nil {
			return err
		}
		d.ui.Debugf("Trying again without the webhooks: %v", err)
		restore, err := r.suspendWebhooks(ctx)
		if err == nil {
			err = proc.Poll(ctx, 3*requestPatience, func() (bool, error) {
				err := sweep.run(ctx)
				return err == nil, err
			})
		}
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*requestPatience)
		defer cancel()
		return errors.Join(err, restore(cleanup))
	})
	if err != nil {
		return 0, err
	}
	return len(sweep.doomed), nil
}

// reportLeftBehind names what the next samples may trip over.
func (r *run) reportLeftBehind(ctx context.Context, s *sweep) {
	if slices.Sort(s.stripped); len(s.stripped) > 0 {
		r.ui.Warnf("these finalizers did not finish and were removed, so what they clean up may be left; `ctrldev logs` may say why:\n%s",
			proc.Indent(strings.Join(slices.Compact(s.stripped), "\n")))
	}
	if r.client.Guest != nil {
		return
	}
	claims, err := r.client.Core.CoreV1().PersistentVolumeClaims("").List(ctx, metav1.ListOptions{})
	if err != nil || len(s.doomed) == 0 {
		return
	}
	var kept []string
	for _, claim := range claims.Items {
		at := address{Resource: "persistentvolumeclaims", Namespace: claim.Namespace, Name: claim.Name}
		// One that has an owner goes with it.
		if claim.DeletionTimestamp == nil && len(claim.OwnerReferences) == 0 && !r.inventory.installed(at) {
			kept = append(kept, path.Join(claim.Namespace, claim.Name))
		}
	}
	if len(kept) > 0 {
		r.ui.Notef("These PersistentVolumeClaims stay, with their data, until `ctrldev kubectl delete pvc`: %s.", strings.Join(kept, ", "))
	}
}

// sweep empties the project's kinds.
type sweep struct {
	client    client
	inventory *inventory
	// kinds are addresses without a namespace or a name.
	kinds []address

	doomed map[types.UID]bool
	// stripped has a line for each object whose finalizers were removed.
	stripped []string
	mu       sync.Mutex
}

type leftover struct {
	address
	meta metav1.ObjectMeta
}

func (r *run) newSweep(ctx context.Context) (*sweep, error) {
	s := &sweep{client: r.client, inventory: r.inventory, doomed: map[types.UID]bool{}}
	if r.client.Guest != nil {
		for _, kind := range r.client.Guest.Terms().Kinds {
			s.kinds = append(s.kinds, address{Group: kind.Group, Version: kind.Version, Resource: kind.Resource, Kind: kind.Resource})
		}
		return s, nil
	}
	crds := r.inventory.Overlay.where(func(old *record) bool { return old.Kind == manifest.KindCRD })
	return s, kube.Each(ctx, crds, func(ctx context.Context, old *record) error {
		kind, err := r.client.served(ctx, old.Name)
		if err != nil || kind.Version == "" {
			return kube.IgnoreNotFound(err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.kinds = append(s.kinds, kind)
		return nil
	})
}

// run deletes the objects that exist now, and waits for them to go. What the manager creates meanwhile stays.
func (s *sweep) run(ctx context.Context) error {
	start, first := time.Now(), true
	return proc.Poll(ctx, deletionPatience, func() (bool, error) {
		left, err := s.list(ctx)
		if err != nil {
			return true, err
		}
		if first {
			for _, object := range left {
				s.doomed[object.meta.UID] = true
			}
			first = false
		}
		left = slices.DeleteFunc(left, func(object leftover) bool { return !s.doomed[object.meta.UID] })
		if len(left) == 0 {
			return true, nil
		}
		force := time.Since(start) > finalizerPatience
		if err := kube.Each(ctx, left, func(ctx context.Context, object leftover) error { return s.remove(ctx, object, force) }); err != nil {
			return true, err
		}
		return false, failure.Hint(fmt.Errorf("%s does not go away", left[0]), "see `ctrldev kubectl describe %s -A`", left[0].Resource)
	})
}

func (s *sweep) list(ctx context.Context) ([]leftover, error) {
	var left []leftover
	err := kube.Each(ctx, s.kinds, func(ctx context.Context, kind address) error {
		ctx, cancel := context.WithTimeout(ctx, requestPatience)
		defer cancel()
		list, err := s.client.Metadata.Resource(kind.resource()).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("listing %s: %w", kind.Resource, err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, object := range list.Items {
			kind.Namespace, kind.Name = object.Namespace, object.Name
			if (!s.inventory.installed(kind) || object.DeletionTimestamp != nil) && s.client.Guest.Made(kind.resource(), &object) {
				left = append(left, leftover{kind, object.ObjectMeta})
			}
		}
		return nil
	})
	return left, err
}

func (s *sweep) remove(ctx context.Context, object leftover, force bool) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestPatience)
	defer cancel()
	deleting := object.meta.DeletionTimestamp
	if deleting == nil {
		err = s.client.delete(ctx, object.address)
	} else if force || time.Since(deleting.Time) > 2*finalizerPatience {
		_, err = s.client.Metadata.Resource(object.resource()).Namespace(object.Namespace).Patch(ctx, object.Name,
			types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		if err == nil && len(object.meta.Finalizers) > 0 {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.stripped = append(s.stripped, fmt.Sprintf("%s %s: %s",
				object.Kind, path.Join(object.Namespace, object.Name), strings.Join(object.meta.Finalizers, ", ")))
		}
	}
	if kube.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", object, err)
	}
	return nil
}
