package pool

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// lease is a claim that is being served.
type lease struct {
	*claim
	setup *Setup
	shim  peer
	// noticed is closed when the shim has sent notice.
	noticed chan struct{}
	notice  notice
}

// serveClaim returns, and thereby releases the shim, once the pool holds nothing for it.
func (s *server) serveClaim(ctx context.Context, shim peer, c *claim) {
	setup, err := loadSetup(c.Setup)
	if err != nil {
		return
	}
	s.instance.noteSuiteDirs(c)
	defer s.instance.removeAbandonedDirs()
	// ctx ends when the shim hangs up, or its run does.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	if r := s.runs[c.Run]; r != nil {
		defer context.AfterFunc(r.ctx, cancel)()
	}
	s.mu.Unlock()
	l := &lease{claim: c, setup: setup, shim: shim, noticed: make(chan struct{})}
	go func() {
		defer cancel()
		if shim.messages.Decode(&l.notice) == nil {
			close(l.noticed)
			_ = shim.messages.Decode(&notice{})
		}
	}()

	if c.Program == envtest.Etcd {
		s.serveEtcd(ctx, l)
	} else {
		s.serveAPIServer(ctx, l)
	}
}

// coldReason returns why nothing of this lease may come from the pool, if that is so.
func (l *lease) coldReason() error {
	switch {
	case l.setup.Cold:
		return errors.New("--cold")
	case l.Network != network():
		return errors.New("the pool runs in another network namespace")
	}
	return nil
}

// runReal has the shim run the real program until it sends notice. It returns an error if the program ended unasked.
func (s *server) runReal(ctx context.Context, l *lease, args []string, logs string) error {
	answer := verdict{Args: args}
	if !l.Attached {
		answer.Log = filepath.Join(logs, string(l.Program)+".log")
	}
	l.shim.send(answer)
	select {
	case <-ctx.Done():
	case <-l.noticed:
		if !l.notice.Stop {
			return exitError(string(l.Program), l.notice.Exited, proc.TailFile(answer.Log, problemLines))
		}
	}
	return nil
}

// newStart returns the record of a new control plane, with a directory for its logs. The first plane
// of a test process removes the logs of that package's previous one.
func (s *server) newStart(l *lease) *Start {
	dir := filepath.Join(s.logs, filepath.Base(l.Package)+"-"+state.Digest(l.Package, l.setup.Version)[:8])
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.suites[dir] != l.Suite {
		s.suites[dir] = l.Suite
		_ = os.RemoveAll(dir)
	}
	earlier, _ := os.ReadDir(dir)
	start := &Start{Package: l.Package, Logs: filepath.Join(dir, strconv.Itoa(len(earlier)+1))}
	// Without it, the servers' output is lost and no more.
	_ = state.MkdirAll(start.Logs)
	if r := s.runs[l.Run]; r != nil {
		r.starts = append(r.starts, start)
	}
	return start
}

// amend changes what s.mu guards, such as a Start that a run may be reading.
func (s *server) amend(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// reportProblem notes the first thing to go wrong with a plane. err may be nil.
func (s *server) reportProblem(start *Start, err error) {
	s.amend(func() {
		if err != nil && start.Problem == "" {
			start.Problem = err.Error()
		}
	})
}
