package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/proc/relay"
)

func (s *server) serveAPIServer(ctx context.Context, l *lease) {
	s.mu.Lock()
	st := s.stores[flagValue(l.Args, "--etcd-servers")]
	s.mu.Unlock()
	start, storeErr := (*Start)(nil), errors.New("the suite has its own etcd")
	if st != nil {
		start, storeErr = st.start, st.unused()
	}
	if start == nil || s.isWarm(start) {
		start = s.newStart(l)
	}

	o, orderErr := parseOrder(l.claim)
	r := newRecipe(l.setup, l.Env, o.flags)
	key := suiteKey{r.programs, l.Package}
	reason := cmp.Or(l.coldReason(), orderErr, storeErr, checkSource(l.Package))
	if reason == nil {
		if reason = s.serveWarm(ctx, l, o, r, st, start); reason == nil || ctx.Err() != nil {
			return
		}
	} else if !l.setup.Cold {
		s.stock.update(func(d *demand) { d.record(l.Run, key, l.Suite) })
	}
	s.amend(func() { start.Reason = reason.Error() })
	s.reportProblem(start, s.serveCold(ctx, l, start))
}

func (s *server) isWarm(start *Start) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return start.Warm
}

func (s *server) serveCold(ctx context.Context, l *lease, start *Start) error {
	args := l.Args
	if l.Network == network() {
		args = withoutRoute(args)
	}
	if len(l.setup.Controllers) > 0 {
		// The last of a repeated flag counts.
		authorities := filepath.Join(s.instance.scratch(), s.name("clients")+".crt")
		suites, _ := os.ReadFile(flagValue(args, "--client-ca-file"))
		s.reportProblem(start, os.WriteFile(authorities, slices.Concat(suites, s.ca.Cert), 0o600))
		defer func() { _ = os.Remove(authorities) }()
		args = append(args, "--client-ca-file="+authorities)
		defer s.startControllers(ctx, l, net.JoinHostPort(loopback, flagValue(args, "--secure-port")), start)()
	}
	return s.runReal(ctx, l, args, start.Logs)
}

// serveWarm stands in for the API server until the suite stops it, or returns at once why it cannot.
func (s *server) serveWarm(ctx context.Context, l *lease, o order, r recipe, st *store, start *Start) error {
	listener, err := net.Listen("tcp", o.address)
	if err != nil {
		return err
	}
	// envtest's health check is held until the plane is ready, which spares it a wait for its next attempt.
	var p *plane
	adopted := make(chan struct{})
	stop := relay.Serve(ctx, listener, func(ctx context.Context, client net.Conn) {
		select {
		case <-ctx.Done():
		case <-adopted:
			if server, err := net.Dial("tcp", p.address); err == nil {
				_ = relay.Join(ctx, client, client, server)
			}
		}
	})
	defer stop()
	p, waited, err := s.stock.take(ctx, r, func(d *demand) { d.record(l.Run, suiteKey{r.programs, l.Package}, l.Suite, r) })
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), ":\n")
		return fmt.Errorf("the pool could not boot a plane: %s", cause)
	}
	// A suite may stop either server and go on using the other, so the plane lasts until both are stopped.
	var stopped atomic.Int32
	release := func() {
		if stopped.Add(1) == 2 {
			s.stock.release(p)
		}
	}
	if err := s.handOver(ctx, l, o, p, st, release); err != nil {
		s.stock.release(p)
		return err
	}
	defer release()
	// os.Rename refuses to replace even an empty directory.
	if os.Remove(start.Logs) == nil {
		_ = os.Rename(p.logs, start.Logs)
	}
	s.amend(func() { start.Warm, start.Waited, start.Reason = true, waited, "" })
	close(adopted)
	l.shim.send(verdict{Served: true})

	// These hold watches, which must not delay the API server's stop.
	helpers, stopHelpers := context.WithCancel(ctx)
	defer stopHelpers()
	s.work.Go(func() { p.primeKinds(helpers) })
	defer s.startControllers(helpers, l, p.address, start)()
	select {
	case <-ctx.Done():
		p.destroy()
	case <-p.apiServer.exited:
		s.reportProblem(start, p.apiServer.err)
	case <-l.noticed:
		stopHelpers()
		if open := p.stopAPIServer(ctx); open > 0 {
			s.reportProblem(start, fmt.Errorf("the API server could not stop, because the suite left watches open (%d): "+
				"cancel the manager's context before Environment.Stop", open))
		}
	}
	return nil
}

// handOver makes a plane the suite's. On success the store calls release when it ends.
func (s *server) handOver(ctx context.Context, l *lease, o order, p *plane, st *store, release func()) error {
	var controllersCA []byte
	if len(l.setup.Controllers) > 0 {
		controllersCA = s.ca.Cert
	}
	if err := p.adopt(ctx, o.certDir, controllersCA); err != nil {
		return err
	}
	// A cold start after this does no harm: the key is as good as the suite's own.
	if err := p.shareTokenKey(o.certDir); err != nil {
		return err
	}
	return st.become(p, func() {
		p.etcd.signal(syscall.SIGKILL)
		release()
	})
}
