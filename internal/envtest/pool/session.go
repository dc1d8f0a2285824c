package pool

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Session is one run of tests, as the pool knows it. It is not safe for concurrent use.
type Session struct {
	conn   net.Conn
	run    string
	socket string
	// stop removes this process's instance, and ends its pool if it has one.
	stop func()
}

// Open begins a run on the project's pool. In CI, for a cold run, or if that pool cannot serve this process,
// it uses a pool inside this process, which ends with the session.
func (p *Pool) Open(ctx context.Context, ui *term.UI, cold bool) (*Session, error) {
	unlock, err := p.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// By this record Stop knows that the pool is in use. Should the rest fail, it is swept once this process has gone.
	own := p.own()
	if err := state.MkdirAll(string(own)); err != nil {
		return nil, err
	}
	if _, err := own.owner().Record(os.Getpid()); err != nil {
		return nil, err
	}
	forget := func() { _ = os.RemoveAll(string(own)) }
	if !cold && !inCI() {
		var session *Session
		if err = p.start(ctx); err == nil {
			session, err = join(p.shared())
		}
		if err == nil {
			session.stop = forget
			return session, nil
		}
		ui.Debugf("This run keeps no warm control planes: %v", err)
	}

	s, err := newServer(own, p.Logs(), false)
	if err != nil {
		return nil, err
	}
	// After Ctrl-C it still serves the suites that are stopping their planes.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() { s.serve(ctx, idleLimit) })
	stop := func() {
		cancel()
		serving.Wait()
		forget()
	}
	session, err := join(own)
	if err != nil {
		stop()
		return nil, err
	}
	session.stop = stop
	return session, nil
}

// Warm has the pool boot a plane for tests that ctrldev will not start itself. It does nothing in CI.
func (p *Pool) Warm(ctx context.Context, setup *Setup) error {
	if inCI() || setup.Cold {
		return nil
	}
	session, err := p.Open(ctx, term.Discard(), false)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Expect(setup, os.Environ(), []string{""})
	return err
}

func join(i instance) (*Session, error) {
	conn, err := net.Dial("unix", i.socket())
	if err != nil {
		return nil, err
	}
	var answer welcome
	if err = exchange(conn, request{Run: &hello{Identity: identity()}}, &answer); err == nil && answer.Run == "" {
		err = errors.New("the pool that is running belongs to another build of ctrldev or another network")
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &Session{conn: conn, run: answer.Run, socket: i.socket()}, nil
}

// Variables returns what the shims need, besides the Setup's variables, to tie their planes to this run.
func (s *Session) Variables() []string {
	return []string{"CTRLDEV_TEST_POOL=" + s.socket, "CTRLDEV_TEST_RUN=" + s.run}
}

// Expect names the directories of the packages that have yet to finish, in order, so that their planes boot ahead
// of them. env is their environment. It returns all the control planes that the run has started so far.
func (s *Session) Expect(setup *Setup, env, pending []string) ([]Start, error) {
	var starts []Start
	err := exchange(s.conn, plan{Setup: setup.Dir, Env: serverEnv(env), Pending: pending}, &starts)
	return starts, err
}

// Close ends the run, and with it any plane that its suites still hold.
func (s *Session) Close() {
	_ = s.conn.Close()
	if s.stop != nil {
		s.stop()
	}
}
