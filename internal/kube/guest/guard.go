package guest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/agent/tap"
)

// NotOurs is in the message of each write that the guard refuses.
const NotOurs = "ctrldev did not make it"

// Guard returns a transport that keeps the ledger. Its requests must be JSON.
func (g *Guest) Guard(next http.RoundTripper) http.RoundTripper {
	return guard{g, tap.Confine(g.Terms().Confinement(), next)}
}

type guard struct {
	*Guest
	next http.RoundTripper
}

func (g guard) RoundTrip(r *http.Request) (*http.Response, error) {
	verb, target := tap.Parse(r)
	if !tap.Writes(verb) || r.URL.Query().Has("dryRun") || leavesNoTrace(r, target) {
		return g.next.RoundTrip(r)
	}
	w, err := readWrite(r, verb, target, g.next)
	if err != nil {
		return nil, err
	}
	if w.at.Name == "" {
		return refuse("%s: only a named object can be written", w.at)
	}
	live, refused, err := w.lookUp()
	if refused != nil || err != nil {
		return refused, err
	}
	entry := g.Entry(w.at)
	switch {
	case live == nil && verb != "create" && !w.applies(), live != nil && verb == "create":
		// The API server refuses these itself.
		return w.send("")
	case live == nil:
		return g.record(w, &Entry{Address: w.at, Noted: time.Now()})
	case entry.Concerns(live) && entry.Original == nil, g.isReplica(live):
		return w.send("")
	case verb == "delete":
		return refuse("%s would have to be deleted, and %s", w.at, NotOurs)
	case entry.Concerns(live):
		entry.Original, entry.Written = entry.Undone(live), nil
		return g.record(w, entry)
	case target.Resource == "namespaces" && target.APIGroup == "":
		// Its labels are the policy of whoever made it.
		return answer(http.StatusOK, live)
	}
	// What would change nothing is not sent, and so needs no consent.
	trial, refused, err := decode(w.send("dryRun=All"))
	switch {
	case refused != nil || err != nil:
		return refused, err
	case trial != nil && Alike(trial, live):
		return answer(http.StatusOK, trial)
	case !g.Terms().TakeOver:
		return refuse("%s would change, and %s; --take-over allows that", w.at, NotOurs)
	}
	return g.record(w, &Entry{Address: w.at, UID: live.GetUID(), Original: live})
}

// leavesNoTrace is true of requests that store nothing, and of freeing a Lease, which the manager has taken and not ctrldev.
func leavesNoTrace(r *http.Request, target tap.Target) bool {
	return slices.Contains([]string{"authentication.k8s.io", "authorization.k8s.io"}, target.APIGroup) ||
		slices.Contains([]string{"token", "portforward"}, target.Subresource) ||
		target.APIGroup == "coordination.k8s.io" && r.Header.Get("Content-Type") == string(types.MergePatchType)
}

// isReplica is true of what the controller of one of ctrldev's workloads has made.
func (g guard) isReplica(live metav1.Object) bool {
	owner := metav1.GetControllerOf(live)
	if owner == nil || owner.APIVersion != appsv1.SchemeGroupVersion.String() {
		return false
	}
	at := Address{appsv1.SchemeGroupVersion.WithResource(strings.ToLower(owner.Kind) + "s"), live.GetNamespace(), owner.Name}
	if hash := live.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey]; owner.Kind == "ReplicaSet" {
		at.Resource.Resource, at.Name = "deployments", strings.TrimSuffix(owner.Name, "-"+hash)
	}
	entry := g.Entry(at)
	return entry != nil && entry.Original == nil
}

// record sends a write once the ledger has the entry, and then notes what came of it.
func (g guard) record(w *write, entry *Entry) (*http.Response, error) {
	if err := g.note(entry); err != nil {
		return nil, err
	}
	response, err := w.send("")
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 == 4 && entry.Original == nil {
		return response, g.Strike(w.at)
	}
	// If this fails, the entry is as it would be after an interruption.
	switch written, refused, err := w.lookUp(); {
	case entry.Original != nil:
		entry.Written = written
	case written != nil:
		entry.UID = written.GetUID()
	case refused == nil && err == nil:
		return response, g.Strike(w.at)
	}
	return response, g.note(entry)
}

func refuse(format string, args ...any) (*http.Response, error) {
	return answer(http.StatusForbidden, &metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Reason: metav1.StatusReasonForbidden, Code: http.StatusForbidden, Message: fmt.Sprintf(format, args...),
	})
}

func answer(code int, object any) (*http.Response, error) {
	body, err := json.Marshal(object)
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}, err
}
