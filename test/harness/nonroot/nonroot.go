// Package nonroot repeats a test as an unprivileged user, where the tests run as root.
package nonroot

import (
	"os"
	"testing"
)

// Rerun does nothing for a user other than root. For root it runs the calling top-level test again as
// nobody, and reports true: the caller then has nothing left to do. That user can read the paths in
// needed, and has Go's caches as they are now. No file or permission of the machine changes.
func Rerun(t *testing.T, needed ...string) bool {
	t.Helper()
	if os.Getuid() != 0 {
		return false
	}
	rerun(t, needed)
	return true
}
