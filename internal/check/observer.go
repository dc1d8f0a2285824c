package check

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/check/proxy"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// observer is told by the proxy of each of the manager's requests.
type observer struct {
	// lifetime bounds the work that a request sets off, which must outlast the manager that sent it.
	lifetime context.Context
	world    *world
	journal  *journal
	// crash kills the manager and starts it again.
	crash func()
	// scraping is true while check asks for metrics, for which the manager may send reviews.
	scraping atomic.Bool

	mu       sync.Mutex
	refusals map[trace.Permission]trace.Entry
	// watched has the namespaces in which the manager watches each resource.
	watched map[schema.GroupResource][]string
}

// Other is the proxy's report of a request that is no write.
func (o *observer) Other(request proxy.Request, answer *proxy.Answer) {
	if request.IsReview() && o.scraping.Load() {
		return
	}
	o.noteAccess(entryOf(request, answer))
	if request.Verb == "watch" && answer.OK() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if resource := request.Resource.GroupResource(); !slices.Contains(o.watched[resource], request.Namespace) {
			o.watched[resource] = append(o.watched[resource], request.Namespace)
		}
	}
}

// noteAccess keeps a refusal until the same request is let through: a role that is new takes a moment to count.
func (o *observer) noteAccess(entry trace.Entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if entry.Request.Outcome == trace.Refused {
		o.refusals[entry.Permission()] = entry
	} else if !entry.Request.Outcome.Failure() || entry.Request.Code == http.StatusNotFound {
		delete(o.refusals, entry.Permission())
	}
}

// takeRefusals returns the last refusal of each request since it was last called.
func (o *observer) takeRefusals() []trace.Entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer clear(o.refusals)
	return slices.SortedFunc(maps.Values(o.refusals), func(a, b trace.Entry) int { return a.Time.Compare(b.Time) })
}

// forgive drops the refusals of these requests, and counts them.
func (o *observer) forgive(requests map[trace.Permission]bool) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := len(o.refusals)
	maps.DeleteFunc(o.refusals, func(request trace.Permission, _ trace.Entry) bool { return requests[request] })
	return before - len(o.refusals)
}

func (o *observer) anyRefused() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.refusals) > 0
}

func (o *observer) watches(resource schema.GroupResource) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.watched[resource]) > 0
}

// watchEntries tells the judgement what the manager watches. Only the kind of the sample matters to that.
func (o *observer) watchEntries(s *sample) (entries []trace.Entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for resource, namespaces := range o.watched {
		for _, namespace := range namespaces {
			ref := trace.Ref{Group: resource.Group, Namespace: namespace}
			if resource == s.resource.GroupResource() {
				ref.Kind = s.object.GetKind()
			}
			entries = append(entries, trace.Entry{Object: trace.Object{Ref: ref}, Request: &trace.Request{Verb: "watch", Manager: true, Outcome: trace.Routine}})
		}
	}
	return entries
}

func (o *observer) forgetWatches() {
	o.mu.Lock()
	defer o.mu.Unlock()
	clear(o.watched)
}

func entryOf(request proxy.Request, answer *proxy.Answer) trace.Entry {
	r := &trace.Request{
		Verb: request.Verb, Version: request.Resource.Version, Subresource: request.Subresource, URL: request.Path,
		Actor: "manager", Manager: true, Outcome: trace.Routine,
	}
	switch {
	case answer == nil:
		r.Outcome, r.Message = trace.Failed, "the API server did not answer"
	case answer.OK():
		r.Code = answer.Code
	default:
		r.Code, r.Message = answer.Code, answer.Message()
		if r.Outcome = trace.FailureOf(r.Code, r.Message); r.Outcome == trace.Refused {
			r.Missing = trace.MissingPermissions(r.Message)
		}
	}
	ref := trace.Ref{Group: request.Resource.Group, Namespace: request.Namespace, Name: request.Name}
	return trace.Entry{Object: trace.Object{Ref: ref, Resource: request.Resource.Resource}, Time: time.Now(), Request: r}
}

// describe works out what a write did to an object that was as before, and tells the world.
func (o *observer) describe(request proxy.Request, before known, answer *proxy.Answer) trace.Entry {
	entry := entryOf(request, answer)
	r, after := entry.Request, answer.Object()
	if before.Unstructured != nil {
		entry.Object.Ref = before.ref()
	}
	switch deletes := strings.HasPrefix(request.Verb, "delete"); {
	case !answer.OK():
	case deletes && after != nil && len(after.GetFinalizers()) > 0:
		r.Outcome = trace.Deleting
	case deletes:
		r.Outcome = trace.Deleted
	case after == nil:
		r.Outcome = trace.Written
	case answer.Code == http.StatusCreated && request.Subresource == "":
		entry.Object.Ref = known{Unstructured: after}.ref()
		r.Outcome = trace.Created
		o.world.noteMade(after.GetUID())
	case before.Unstructured != nil && revision(before) == revision(after):
		r.Outcome = trace.Unchanged
		// The write that removes the last finalizer is never stored.
		if before.GetDeletionTimestamp() != nil && len(before.GetFinalizers()) > 0 && len(after.GetFinalizers()) == 0 {
			r.Outcome = trace.Deleted
		}
	case before.Unstructured != nil && before.GroupVersionKind() == after.GroupVersionKind():
		r.Outcome, r.Changes = trace.Changed, trace.Diff(before.Object, after.Object)
	default:
		r.Outcome = trace.Written
	}
	if after != nil && r.Outcome != trace.Deleted {
		o.world.learn(request.Resource, after)
	}
	return entry
}
