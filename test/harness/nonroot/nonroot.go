// Package nonroot repeats a test as an unprivileged user, where the tests run as root.
package nonroot

import (
	"os"
	"testing"
)

// Rerun does nothing for a user other than root. For root it runs the calling top-level test again as
// nobody, and reports true: the caller then has nothing left to do. That user gets the variables, can read
// the paths in needed, and has Go's caches. No file or permission of the machine changes.
func Rerun(t *testing.T, variables []string, needed ...string) bool {
	t.Helper()
	if os.Getuid() != 0 {
		return false
	}
	rerun(t, variables, needed)
	return true
}
