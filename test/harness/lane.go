package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/ctrldev/ctrldev/internal/state"
)

// Lane is a group of tests that take turns. Two lanes run side by side, because one test alone mostly waits.
// A test in no lane runs before them.
type Lane string

const (
	// HostPorts is for tests that run a manager on the host, where each would want the same ports.
	HostPorts Lane = "host-ports"
	// Others is for the rest. It keeps the number of kind clusters to one.
	Others Lane = "others"
)

// Enter waits for the test's turn. It must come before anything else that the test does.
func (l Lane) Enter(t *testing.T) {
	t.Helper()
	t.Parallel()
	began := time.Now()
	Must(t, state.MkdirAll(baseDir(t)))
	turn := flock.New(filepath.Join(baseDir(t), "lane-"+string(l)+".lock"))
	Must(t, turn.Lock())
	t.Cleanup(func() { _ = turn.Unlock() })
	t.Logf("%s of this test's time was the wait for its lane", time.Since(began).Round(time.Second))
}

// baseDir holds the projects of this user's tests.
func baseDir(t testing.TB) string {
	t.Helper()
	temp, err := filepath.EvalSymlinks(os.TempDir())
	Must(t, err)
	return filepath.Join(temp, fmt.Sprintf("ctrldev-e2e-%d", os.Getuid()))
}
