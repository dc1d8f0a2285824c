package recorder

import (
	"bytes"
	"slices"

	"github.com/ctrldev/ctrldev/internal/kube"
)

// noteLease keeps track of which Leases are the manager's, to be freed when it stops.
func (r *recorder) noteLease(event *auditEvent) {
	ref, user := event.ObjectRef, event.User.Username
	if ref.APIGroup == "" && ref.Resource == "configmaps" && bytes.Contains(event.ResponseObject, []byte(kube.LeaderAnnotation)) {
		ref.Name = kube.ConfigMapLock(ref.Name)
	} else if ref.APIGroup != "coordination.k8s.io" || ref.Resource != "leases" {
		return
	}
	// Freeing a Lease does not take it from the manager, whose next process may be gone before its write is read.
	if event.UserAgent == "ctrldev" || !slices.Contains([]string{"create", "update", "patch", "delete"}, event.Verb) || event.failed() || event.dryRun() {
		return
	}
	_, byManager := r.requests.managerOf(event)
	// A failure only makes a new manager wait for its Lease.
	_ = r.leases.Written(ref.Namespace, ref.Name, user, byManager, event.Received)
}
