package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

// errNameTaken leaves a sample out, of which a guest has been told.
var errNameTaken = errors.New("someone else's object has its name")

// policy is what differs between applying add-ons, prerequisites, the overlay and samples.
type policy struct {
	records records
	// owner is the field manager. Each source has its own, so that two can share an object such as a Namespace.
	owner string
	prune bool
	// managerMayBeDown gets objects past the project's own webhooks when those do not answer.
	managerMayBeDown bool
	// samples may be rejected, and may be edited in the cluster.
	samples bool
	// jobsRunOnce leaves it at that when a Job that deletes itself has done so.
	jobsRunOnce bool
}

func (r *run) overlay() policy { return policy{records: r.inventory.Overlay, owner: kube.FieldManager} }

// item is an object on its way into the cluster.
type item struct {
	address
	object *unstructured.Unstructured
	digest string
	// live is nil if the cluster has no such object.
	live    *metav1.PartialObjectMetadata
	applied *unstructured.Unstructured
	err     error
}

// converge applies, all at once, those objects that differ from the cluster. It returns the objects that are in it.
func (r *run) converge(ctx context.Context, objects manifest.Set, how policy) (manifest.Set, error) {
	items, err := r.resolve(objects, how)
	if err != nil {
		return nil, err
	}
	if err := r.client.observe(ctx, items); err != nil {
		return nil, err
	}
	for _, it := range items {
		if how.samples && it.Kind != manifest.KindNamespace && it.live != nil && !r.client.Guest.Made(it.resource(), it.live) {
			it.err = errNameTaken
		}
	}
	stale := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.err != nil || it.upToDate(how) })
	for _, it := range stale {
		if r.Redefining != nil && it.Kind == manifest.KindCRD && it.live != nil {
			r.Redefining(ctx, r.client.Client, it.object)
		}
	}
	if err := r.write(ctx, stale, how); err != nil {
		return nil, err
	}
	var present manifest.Set
	for _, it := range items {
		switch {
		case it.err == nil:
			present = append(present, it.object)
		case errors.Is(it.err, errNameTaken):
			r.rejections[it.key()] = it.err.Error()
		case how.samples:
			r.warnRejected(it)
		case how.managerMayBeDown && conversionFailed(it.err):
			r.postponed = append(r.postponed, it.object)
		default:
			return nil, explain(it)
		}
	}
	return present, nil
}

// locate returns the address of an object, if the cluster serves its kind.
func (k kinds) locate(object *unstructured.Unstructured) (address, bool) {
	kind := object.GroupVersionKind()
	resource, served := k[kind]
	at := address{Group: kind.Group, Version: kind.Version, Resource: resource.Name, Kind: kind.Kind, Name: object.GetName()}
	if resource.Namespaced {
		at.Namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	}
	return at, served
}

// keys returns the address.key of each object whose kind is served.
func (k kinds) keys(objects manifest.Set) map[string]bool {
	keys := map[string]bool{}
	for _, object := range objects {
		if at, served := k.locate(object); served {
			keys[at.key()] = true
		}
	}
	return keys
}

// resolve leaves out kinds that the cluster lacks. Of two objects with one address, the later counts.
func (r *run) resolve(objects manifest.Set, how policy) ([]*item, error) {
	items := map[string]*item{}
	for _, object := range objects {
		at, served := r.kinds.locate(object)
		if !served {
			say := r.ui.Notef
			if how.samples {
				say = r.ui.Warnf
			}
			r.once.Say(say, fmt.Sprintf("Left out %s: the cluster has no such kind in %s.", at, object.GetAPIVersion()))
			continue
		}
		if at.Kind == manifest.KindNamespace && r.client.Guest.Terms().Confined {
			continue
		}
		if object.GetNamespace() != at.Namespace {
			object = object.DeepCopy()
			object.SetNamespace(at.Namespace)
		}
		text, err := json.Marshal(object.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", at, err)
		}
		it := &item{address: at, object: object, digest: state.Digest(string(text))}
		if at.Name == "" {
			it.err = errors.New("it has no metadata.name")
		}
		items[at.key()] = it
	}
	return slices.SortedFunc(maps.Values(items), func(a, b *item) int { return cmp.Compare(a.key(), b.key()) }), nil
}

// observe reads the metadata of the items. CRDs and roles, which come by the hundred, take one request for each kind.
func (c client) observe(ctx context.Context, items []*item) error {
	batches := map[address][]*item{}
	for _, it := range items {
		batch := it.address
		if it.Group == rbacv1.GroupName || it.Kind == manifest.KindCRD {
			batch.Name = ""
		}
		if it.err == nil {
			batches[batch] = append(batches[batch], it)
		}
	}
	return kube.Each(ctx, slices.Collect(maps.Keys(batches)), func(ctx context.Context, batch address) error {
		if batch.Name != "" {
			it := batches[batch][0]
			it.live, it.err = c.lookUp(ctx, batch)
			return ctx.Err()
		}
		byName, err := c.listByName(ctx, batch.resource(), batch.Namespace)
		if err != nil {
			return fmt.Errorf("listing %s: %w", batch.Resource, err)
		}
		for _, it := range batches[batch] {
			it.live = byName[it.Name]
		}
		return nil
	})
}

func (c client) listByName(ctx context.Context, resource schema.GroupVersionResource, namespace string) (map[string]*metav1.PartialObjectMetadata, error) {
	list, err := c.Metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	byName := map[string]*metav1.PartialObjectMetadata{}
	for i := range list.Items {
		byName[list.Items[i].Name] = &list.Items[i]
	}
	return byName, nil
}

// lookUp returns nil if there is no such object.
func (c client) lookUp(ctx context.Context, at address) (*metav1.PartialObjectMetadata, error) {
	return c.LookUp(ctx, at.resource(), at.Namespace, at.Name)
}

func (it *item) upToDate(how policy) bool {
	last := how.records[it.key()]
	if how.jobsRunOnce && it.Kind == "Job" && it.live == nil && last != nil && last.Digest == it.digest {
		_, expires, _ := unstructured.NestedFieldNoCopy(it.object.Object, "spec", "ttlSecondsAfterFinished")
		return expires
	}
	return last != nil && it.live != nil && it.live.DeletionTimestamp == nil &&
		last.Digest == it.digest && last.UID == it.live.UID && (how.samples || last.Fields == ownedFields(it.live, how.owner))
}

// write applies the items. They are recorded first, so that an interruption loses track of none.
func (r *run) write(ctx context.Context, items []*item, how policy) error {
	if len(items) == 0 {
		return nil
	}
	for _, it := range items {
		last := how.records[it.key()]
		how.records[it.key()] = &record{
			address:  it.address,
			Foreign:  it.live != nil && (last == nil && ownedFields(it.live, how.owner) == "" || last != nil && last.Foreign || !r.client.Guest.Made(it.resource(), it.live)),
			Converts: manifest.HasConversionWebhook(it.object) || last != nil && last.Converts,
		}
	}
	if err := r.inventory.save(r.project); err != nil {
		return err
	}
	err := kube.Each(ctx, items, func(ctx context.Context, it *item) error {
		it.applied, it.err = r.applyPatiently(ctx, it, how)
		return ctx.Err()
	})
	for _, it := range items {
		if it.err != nil {
			continue
		}
		done := how.records[it.key()]
		done.Digest, done.UID, done.Fields = it.digest, it.applied.GetUID(), ownedFields(it.applied, how.owner)
		done.Converts = manifest.HasConversionWebhook(it.object)
		if it.live == nil || it.live.ResourceVersion != it.applied.GetResourceVersion() {
			r.changes.Applied = append(r.changes.Applied, it.String())
			r.ui.Debugf("Applied %s.", it)
			if it.Kind == manifest.KindCRD && it.live == nil {
				r.changes.NewKinds = true
			} else if it.Kind == manifest.KindCRD {
				r.kindsChanged = time.Now()
			}
		}
	}
	return errors.Join(err, r.inventory.save(r.project))
}
