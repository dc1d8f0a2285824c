package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/check/proxy"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// faultKind is what happens to a write. It is part of the name of a case.
type faultKind string

const (
	crash        faultKind = "kill-after"
	conflict     faultKind = "conflict-on"
	serverError  faultKind = "500-on"
	lostResponse faultKind = "lost-response-to"
)

// site is a kind of write. It has no object's name in it, because those may be generated.
type site string

func siteOf(request proxy.Request) site {
	return site(strings.TrimSuffix(request.Verb+"-"+request.Resource.Resource+"-"+request.Subresource, "-"))
}

// write is the nth of its site that changes something. Unlike its place among all writes, that holds from run to run.
type write struct {
	site site
	nth  int
}

// fault is one thing that goes wrong, once.
type fault struct {
	kind faultKind
	at   write
}

func (f fault) String() string { return fmt.Sprintf("%s-%s-%d", f.kind, f.at.site, f.at.nth) }

// Write is the proxy's question of what becomes of a write.
func (o *observer) Write(request proxy.Request, send func() *proxy.Answer) *proxy.Answer {
	o.world.follow(o.lifetime, request.Resource)
	before, exists := o.world.named(request.Resource.GroupResource(), request.Namespace, request.Name)
	due, isDue := o.journal.takeFault(siteOf(request))
	switch due.kind {
	case conflict:
		o.journal.strike("the next write meets a conflict")
		if exists {
			o.touch(o.lifetime, before)
		}
		send = failWith(apierrors.NewConflict(request.Resource.GroupResource(), request.Name,
			errors.New("the object has been modified; please apply your changes to the latest version and try again")))
	case serverError:
		o.journal.strike("the next write fails")
		send = failWith(apierrors.NewInternalError(errors.New("a fault injected by ctrldev check")))
	}

	answer := send()
	entry := o.describe(request, before, answer)
	o.journal.addWrite(siteOf(request), entry)
	o.noteAccess(entry)
	switch {
	case !isDue || due.kind == conflict || due.kind == serverError:
		return answer
	case !entry.Request.Outcome.Altered():
		o.journal.arm(due)
		return answer
	case due.kind == crash:
		o.journal.strike("the manager is killed before it has the answer, and started again")
		o.crash()
	default:
		o.journal.strike("the answer to that write is lost")
	}
	return nil
}

func failWith(err *apierrors.StatusError) func() *proxy.Answer {
	return func() *proxy.Answer { return proxy.Failure(err.Status()) }
}

// touch changes an object and changes it back. A conflict means that somebody else has written,
// and a controller may rightly count on hearing of that.
func (o *observer) touch(ctx context.Context, object known) {
	for _, value := range []string{`"true"`, "null"} {
		patch := `{"metadata":{"annotations":{"ctrldev.dev/conflict":` + value + `}}}`
		// If it cannot be done, as to an object that has just gone, the conflict is all that the manager gets.
		_, _ = o.world.client.Resource(object.resource).Namespace(object.GetNamespace()).
			Patch(ctx, object.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	}
}

// faultNotice is the type of the entries of a trace that say what check did to the manager.
const faultNotice trace.NoticeType = "fault"
