package check

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// syncLimit ends the wait for a kind that cannot be watched, such as one that the cluster lacks.
const syncLimit = 10 * time.Second

// known is the last that was seen of an object. Its fields are never changed in place.
type known struct {
	*unstructured.Unstructured
	resource schema.GroupVersionResource
	gone     bool
}

func (k known) ref() trace.Ref { return endstate.RefOf(k.Unstructured) }

// world follows the objects of the kinds that matter, and knows which of them are there because of the sample.
type world struct {
	client dynamic.Interface

	mu sync.Mutex
	// stored maps custom resources to the version that can be read while no conversion webhook answers.
	stored   map[schema.GroupResource]string
	followed map[schema.GroupResource]following
	objects  map[types.UID]known
	samples  []types.UID
	// foreign, if set, keeps objects without an owner out of the family.
	foreign func(known) bool
	// made holds what the manager has created since the last call of forget.
	made map[types.UID]bool
	// madeEarlier holds what it had created before that call, and is still there.
	madeEarlier map[types.UID]bool
	// old holds what was there already at that call.
	old map[types.UID]bool
	// changes counts those to the sample's family and its byproducts.
	changes int
}

// following is the watch of one resource. start returns once its objects are known.
type following struct {
	resource    schema.GroupVersionResource
	start, stop func()
}

func newWorld(client dynamic.Interface, stored map[schema.GroupResource]string) *world {
	return &world{
		client: client, stored: stored,
		followed: map[schema.GroupResource]following{}, objects: map[types.UID]known{},
		made: map[types.UID]bool{}, madeEarlier: map[types.UID]bool{}, old: map[types.UID]bool{},
	}
}

// follow watches a resource until ctx ends, and returns once its objects are known.
func (w *world) follow(ctx context.Context, resource schema.GroupVersionResource) {
	resource = w.inStoredVersion(resource)
	w.mu.Lock()
	f, exists := w.followed[resource.GroupResource()]
	if !exists {
		ctx, stop := context.WithCancel(ctx)
		f = following{resource, sync.OnceFunc(func() { w.watch(ctx, resource) }), stop}
		w.followed[resource.GroupResource()] = f
	}
	w.mu.Unlock()
	f.start()
}

func (w *world) inStoredVersion(resource schema.GroupVersionResource) schema.GroupVersionResource {
	w.mu.Lock()
	defer w.mu.Unlock()
	resource.Version = cmp.Or(w.stored[resource.GroupResource()], resource.Version)
	return resource
}

// relearn is for when the CRDs have changed. It drops all custom resources, and returns those to follow again.
func (w *world) relearn(stored map[schema.GroupResource]string) (dropped []schema.GroupVersionResource) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for resource, f := range w.followed {
		if w.stored[resource] != "" {
			f.stop()
			delete(w.followed, resource)
			dropped = append(dropped, f.resource)
		}
	}
	maps.DeleteFunc(w.objects, func(_ types.UID, k known) bool { return w.stored[k.resource.GroupResource()] != "" })
	w.stored = stored
	return dropped
}

func (w *world) watch(ctx context.Context, resource schema.GroupVersionResource) {
	informer := dynamicinformer.NewFilteredDynamicInformer(w.client, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
	see := func(item any, gone bool) {
		if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = missed.Obj
		}
		if object, ok := item.(*unstructured.Unstructured); ok {
			w.see(known{object, resource, gone})
		}
	}
	// Neither can fail on an informer that has not been started.
	_ = informer.SetWatchErrorHandler(func(*cache.Reflector, error) {})
	handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { see(item, false) },
		DeleteFunc: func(item any) { see(item, true) },
		UpdateFunc: func(before, item any) {
			// A watch that was broken shows a namesake as an update.
			if before.(metav1.Object).GetUID() != item.(metav1.Object).GetUID() {
				see(before, true)
			}
			see(item, false)
		},
	})
	go informer.RunWithContext(ctx)
	_ = wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, syncLimit, true, func(context.Context) (bool, error) { return handler.HasSynced(), nil })
}

func (w *world) see(now known) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before, seen := w.objects[now.GetUID()]
	if seen && (before.gone || !now.gone && revision(before) >= revision(now)) {
		return
	}
	w.objects[now.GetUID()] = now
	if w.related(now.GetUID(), 0) || w.mayBeByproduct(now) {
		w.changes++
	}
}

// revision can be compared because this cluster's storage is etcd.
func revision(object metav1.Object) uint64 {
	number, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return number
}

// learn takes in the answer to a write, which is ahead of the watch.
func (w *world) learn(resource schema.GroupVersionResource, object *unstructured.Unstructured) {
	resource = w.inStoredVersion(resource)
	// It may be in another version, or be a Scale or only metadata.
	if object.GroupVersionKind().GroupVersion() == resource.GroupVersion() {
		w.see(known{Unstructured: object, resource: resource})
	}
}

func (w *world) setSample(uid types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.samples = []types.UID{uid}
}

// narrow makes the family that of other samples, without forgetting what the manager has made.
func (w *world) narrow(samples []types.UID, foreign func(known) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.samples, w.foreign = samples, foreign
}

// regain undoes forget for these children of an earlier sample, and for all that have an owner: it may have got some on a later one's account.
func (w *world) regain(children []known) {
	owned := w.where(func(k known) bool { return w.madeEarlier[k.GetUID()] && len(k.GetOwnerReferences()) > 0 })
	for _, k := range append(owned, children...) {
		w.noteMade(k.GetUID())
	}
}

func (w *world) noteMade(uid types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.made[uid] = true
}

// forget starts a new family, which is empty.
func (w *world) forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.samples, w.foreign = nil, nil
	maps.Copy(w.madeEarlier, w.made)
	maps.DeleteFunc(w.madeEarlier, func(uid types.UID, _ bool) bool { return w.objects[uid].gone })
	clear(w.made)
	maps.DeleteFunc(w.objects, func(_ types.UID, k known) bool { return k.gone })
	clear(w.old)
	for uid := range w.objects {
		w.old[uid] = true
	}
}

// related reports whether an object is the sample, descends from it, or was made by the manager for no other owner.
func (w *world) related(uid types.UID, depth int) bool {
	const deepest = 16 // owners can form a circle
	k, seen := w.objects[uid]
	if isSample := slices.Contains(w.samples, uid); isSample || !seen || depth > deepest {
		return isSample
	}
	owners := k.GetOwnerReferences()
	return len(owners) == 0 && w.made[uid] && (w.foreign == nil || !w.foreign(k)) ||
		slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return w.related(owner.UID, depth+1) })
}

// where returns the objects that exist and that keep accepts. keep is called under the lock.
func (w *world) where(keep func(known) bool) []known {
	w.mu.Lock()
	defer w.mu.Unlock()
	var found []known
	for _, k := range w.objects {
		if !k.gone && keep(k) {
			found = append(found, k)
		}
	}
	slices.SortFunc(found, func(a, b known) int { return cmp.Compare(a.ref().String(), b.ref().String()) })
	return found
}

// family is the sample and all that is there because of it, down to the pods.
func (w *world) family() []known {
	return w.where(func(k known) bool { return w.related(k.GetUID(), 0) })
}

// children are those of the family that the manager made.
func (w *world) children() []known {
	return w.where(func(k known) bool { return w.made[k.GetUID()] && w.related(k.GetUID(), 0) })
}

// named returns the newest object of that name.
func (w *world) named(resource schema.GroupResource, namespace, name string) (known, bool) {
	found := w.where(func(k known) bool {
		// The path of a Namespace has its name in the place of a namespace too.
		return k.resource.GroupResource() == resource && k.GetName() == name && (k.GetNamespace() == namespace || k.GetNamespace() == "")
	})
	if len(found) == 0 {
		return known{}, false
	}
	return slices.MaxFunc(found, func(a, b known) int { return cmp.Compare(revision(a), revision(b)) }), true
}

func (w *world) activity() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.changes
}

// await waits until a write of check's own has been seen, or whatever came after it.
func (w *world) await(ctx context.Context, written metav1.Object) error {
	return wait.PollUntilContextTimeout(ctx, time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		k, seen := w.objects[written.GetUID()]
		return seen && (k.gone || revision(k) >= revision(written)), nil
	})
}
