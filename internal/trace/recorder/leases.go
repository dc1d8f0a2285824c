package recorder

import "slices"

// noteLease keeps track of which Leases are the manager's, to be freed when it stops.
func (r *recorder) noteLease(event *auditEvent) {
	ref, user := event.ObjectRef, event.User.Username
	// Freeing a Lease does not take it from the manager, whose next process may be gone before its write is read.
	if ref.APIGroup != "coordination.k8s.io" || ref.Resource != "leases" || event.UserAgent == "ctrldev" ||
		!slices.Contains([]string{"create", "update", "patch", "delete"}, event.Verb) || event.failed() || event.dryRun() {
		return
	}
	// A failure only makes a new manager wait for its Lease.
	_ = r.leases.Written(ref.Namespace, ref.Name, user, user == r.requests.manager, event.Received)
}
