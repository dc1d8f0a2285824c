package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/ctrldev/ctrldev/internal/state"
)

// Lane says what a test cannot share with another. A test in no lane runs alone, before the rest.
type Lane string

const (
	// Kind is for tests that make a kind cluster. They take turns.
	Kind Lane = "kind"
	// HostPorts is for tests whose manager listens on its usual ports of the host. They take turns.
	HostPorts Lane = "host-ports"
	// Others is for the rest, which run beside any test.
	Others Lane = "others"
)

// width is how many tests run at once. A test waits for about a third of its time, so three keep two cores busy.
const width = 3

// tests is the queue of this process.
var tests queue

// Enter waits for the test's turn. It must come before anything else that the test does.
func (l Lane) Enter(t *testing.T) {
	t.Helper()
	turn := tests.join(l)
	t.Cleanup(func() { tests.leave(turn) })
	// When this returns, every test has joined.
	t.Parallel()
	began := time.Now()
	tests.admit()
	<-turn.admitted

	if l != Others {
		// Another run of the tests may be using the machine.
		Must(t, state.MkdirAll(baseDir(t)))
		lock := flock.New(filepath.Join(baseDir(t), "lane-"+string(l)+".lock"))
		Must(t, lock.Lock())
		t.Cleanup(func() { _ = lock.Unlock() })
	}
	t.Logf("%s of this test's time was the wait for its turn", time.Since(began).Round(time.Second))
}

// queue starts tests in the order that they joined. Those that take turns go first, or the run would end with one long lane.
type queue struct {
	mu               sync.Mutex
	waiting, running []*turn
}

type turn struct {
	lane     Lane
	admitted chan struct{}
}

func (q *queue) join(lane Lane) *turn {
	q.mu.Lock()
	defer q.mu.Unlock()
	joined := &turn{lane, make(chan struct{})}
	q.waiting = append(q.waiting, joined)
	return joined
}

func (q *queue) leave(done *turn) {
	q.mu.Lock()
	q.running = slices.DeleteFunc(q.running, func(other *turn) bool { return other == done })
	q.mu.Unlock()
	q.admit()
}

// admit starts as many tests as there is room for.
func (q *queue) admit() {
	q.mu.Lock()
	defer q.mu.Unlock()
	in := func(lane Lane) func(*turn) bool { return func(t *turn) bool { return t.lane == lane } }
	for _, lane := range []Lane{Kind, HostPorts, Others} {
		for len(q.running) < width && (lane == Others || !slices.ContainsFunc(q.running, in(lane))) {
			next := slices.IndexFunc(q.waiting, in(lane))
			if next < 0 {
				break
			}
			close(q.waiting[next].admitted)
			q.running = append(q.running, q.waiting[next])
			q.waiting = slices.Delete(q.waiting, next, next+1)
		}
	}
}

// baseDir holds the projects of this user's tests.
func baseDir(t testing.TB) string {
	t.Helper()
	temp, err := filepath.EvalSymlinks(os.TempDir())
	Must(t, err)
	return filepath.Join(temp, fmt.Sprintf("ctrldev-e2e-%d", os.Getuid()))
}
