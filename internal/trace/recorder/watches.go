package recorder

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/ctrldev/ctrldev/internal/kube"
)

const (
	// guestHoldTime lets the proxy's line for a write arrive before the watch's is stored, over a slow link too.
	guestHoldTime = 700 * time.Millisecond
	// youth is how old an object may be when a watch begins, for its creation to be recorded.
	youth = 30 * time.Second
	// remembered bounds the objects, and the writes, that are kept in mind.
	remembered = 100_000
)

// watches stand in for the audit log, for all that the managers do not write themselves. They follow the project's kinds, and
// each kind that a manager has made a child of, in that namespace. Secrets are never followed.
type watches struct {
	client *kube.Client
	to     chan<- arrival

	mu       sync.Mutex
	followed map[followed]bool
	// family has the UIDs of the project's objects and their descendants, and proxied the keys of the managers' writes.
	family, proxied *recent[string, bool]
	// latest are the last of those writes.
	latest []*auditEvent
}

type followed struct {
	resource  schema.GroupVersionResource
	namespace string
}

func startWatches(ctx context.Context, client *kube.Client, to chan<- arrival) *watches {
	one := func(bool) int { return 1 }
	w := &watches{client: client, to: to, followed: map[followed]bool{}, family: newRecent[string](remembered, one), proxied: newRecent[string](remembered, one)}
	w.mu.Lock()
	defer w.mu.Unlock()
	terms := client.Guest.Terms()
	for _, kind := range terms.Kinds {
		w.follow(ctx, followed{resource: kind.GroupVersionResource}, true)
	}
	for _, namespace := range terms.Samples {
		w.follow(ctx, followed{corev1.SchemeGroupVersion.WithResource("events"), namespace}, false)
	}
	return w
}

// learn takes in a line of a proxy.
func (w *watches) learn(ctx context.Context, event *auditEvent) {
	if event.watched || event.routine() || event.failed() || event.dryRun() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	const keptWrites = 32
	w.latest = append(w.latest[max(0, len(w.latest)-keptWrites):], event)
	w.proxied.put(writeKey(event), true)
	if event.ResponseStatus.Code == http.StatusCreated {
		w.proxied.put(string(event.response.Metadata.UID), true)
	}
	if len(event.response.Metadata.OwnerReferences) == 0 {
		return
	}
	w.family.put(string(event.response.Metadata.UID), true)
	resources := []schema.GroupVersionResource{event.resource(), corev1.SchemeGroupVersion.WithResource("events")}
	if group := event.ObjectRef.APIGroup; group == appsv1.GroupName || group == batchv1.GroupName {
		resources = append(resources, appsv1.SchemeGroupVersion.WithResource("replicasets"), corev1.SchemeGroupVersion.WithResource("pods"))
	}
	for _, resource := range resources {
		if !w.client.Guest.Terms().Has(resource.GroupResource()) && (event.ObjectRef.Namespace != "" || resource == event.resource()) {
			w.follow(ctx, followed{resource, event.ObjectRef.Namespace}, false)
		}
	}
}

// writeKey is the same for a proxy's line and a watch's, if they tell of one write.
func writeKey(event *auditEvent) string {
	if ref := event.ObjectRef; removes(event, event.response) {
		return path.Join(ref.Resource, ref.Namespace, ref.Name)
	}
	return string(event.response.Metadata.UID) + "@" + event.response.Metadata.ResourceVersion
}

// repeats reports whether a watch's line tells what a proxy's has.
func (w *watches) repeats(event *auditEvent) bool {
	if !event.watched {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// A watch that begins after a manager has made an object may find it in a later state.
	return w.proxied.get(writeKey(event)) || event.Verb == "create" && w.proxied.get(string(event.response.Metadata.UID))
}

// follow is for the holder of mu. The objects of a root kind all count, and others only if they descend from one.
func (w *watches) follow(ctx context.Context, what followed, root bool) {
	if w.followed[what] {
		return
	}
	w.followed[what] = true
	tell := func(verb string, old, item any, listed bool) {
		if gone, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = gone.Obj
		}
		object := item.(*unstructured.Unstructured)
		if !w.counts(object, root) {
			return
		}
		before, _ := old.(*unstructured.Unstructured)
		event := watchedEvent(what.resource, verb, before, object)
		event.seed = listed && time.Since(object.GetCreationTimestamp().Time) > youth
		select {
		case w.to <- arrival{at: time.Now(), size: len(event.ResponseObject), audit: event}:
		case <-ctx.Done():
		}
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(w.client.Dynamic, what.resource, what.namespace, 0, nil, nil).Informer()
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{ // fails only on an informer that has stopped
		AddFunc:    func(item any, listed bool) { tell("create", nil, item, listed) },
		UpdateFunc: func(old, item any) { tell("update", old, item, false) },
		DeleteFunc: func(item any) { tell("delete", nil, item, false) },
	})
	go informer.RunWithContext(ctx)
}

func (w *watches) counts(object *unstructured.Unstructured, root bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if about, isEvent, _ := unstructured.NestedString(object.Object, "involvedObject", "uid"); isEvent {
		return w.family.get(about)
	}
	counts := root || w.family.get(string(object.GetUID())) ||
		slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return w.family.get(string(owner.UID)) })
	if counts {
		w.family.put(string(object.GetUID()), true)
	}
	return counts
}

// watchedEvent takes the writer from the managed fields that have changed. Who has deleted an object is not known.
func watchedEvent(resource schema.GroupVersionResource, verb string, before, object *unstructured.Unstructured) *auditEvent {
	event := &auditEvent{AuditID: string(object.GetUID()) + "@" + object.GetResourceVersion(), Verb: verb, UserAgent: "someone", Received: time.Now(), watched: true}
	ref := &event.ObjectRef
	ref.APIGroup, ref.APIVersion, ref.Resource, ref.Namespace, ref.Name = resource.Group, resource.Version, resource.Resource, object.GetNamespace(), object.GetName()
	if verb != "delete" {
		writer := lastWriter(before, object)
		event.UserAgent, ref.Subresource = cmp.Or(writer.Manager, event.UserAgent), writer.Subresource
	}
	if slices.Contains([]string{"kube-controller-manager", "kube-scheduler", "kubelet"}, event.UserAgent) {
		event.User.Username = "system:" + event.UserAgent
	}
	object = object.DeepCopy()
	object.SetManagedFields(nil)
	if event.ResponseStatus.Code = http.StatusOK; verb == "create" {
		event.ResponseStatus.Code = http.StatusCreated
	} else if verb == "delete" {
		object.SetFinalizers(nil)
		object.SetDeletionGracePeriodSeconds(nil)
	}
	event.ResponseObject, _ = object.MarshalJSON() // it came from JSON
	event.response = parseBody(event.ResponseObject)
	return event
}

// lastWriter goes by whose entry has a new time or, within one second, more fields. One that has only lost fields has not written.
func lastWriter(before, object *unstructured.Unstructured) metav1.ManagedFieldsEntry {
	for _, entry := range object.GetManagedFields() {
		if before == nil && entry.Subresource == "" || before != nil && !slices.ContainsFunc(before.GetManagedFields(), func(old metav1.ManagedFieldsEntry) bool {
			return old.Manager == entry.Manager && old.Operation == entry.Operation && old.Subresource == entry.Subresource &&
				old.Time.Equal(entry.Time) && old.FieldsV1.Size() >= entry.FieldsV1.Size()
		}) {
			return entry
		}
	}
	return metav1.ManagedFieldsEntry{}
}

// backdate puts a watch's line before the managers' writes that the API server stored after it. They may have heard of it first.
func (w *watches) backdate(event *auditEvent) {
	if !event.watched {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	const longestLead = time.Second
	for _, write := range w.latest {
		if lead := event.Received.Sub(write.Received); write.response.version() > event.response.version() && lead >= 0 && lead < longestLead && event.Verb == "update" {
			event.Received = write.Received.Add(-time.Millisecond)
		}
	}
}
