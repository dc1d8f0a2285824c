package pool

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/ctrldev/ctrldev/internal/proc/relay"
	"github.com/ctrldev/ctrldev/internal/state"
)

// store is the etcd of one Environment. envtest starts it before it says what API server it wants, so the store
// at first only answers the health check. It then becomes the etcd of a warm plane or, if anything else
// connects to it first, an empty one of its own. Either way its data outlives a restart of the API server.
type store struct {
	start *Start
	// cold says why the shim runs the real etcd, if it does.
	cold error

	mu sync.Mutex
	// etcd is nil until the store has become one.
	etcd *etcd
	// cleanup runs when the store ends, after which it is closed.
	cleanup func()
	closed  bool
}

func (s *server) serveEtcd(ctx context.Context, l *lease) {
	st := &store{start: s.newStart(l)}
	address, err := etcdAddress(l.claim)
	var listener net.Listener
	if st.cold = cmp.Or(l.coldReason(), err); st.cold == nil {
		listener, st.cold = net.Listen("tcp", address)
	}

	url := flagValue(l.Args, "--advertise-client-urls")
	s.amend(func() {
		s.stores[url] = st
		st.start.Reason = cmp.Or(st.cold, errors.New("the suite starts no API server through KUBEBUILDER_ASSETS")).Error()
	})
	defer s.amend(func() {
		if s.stores[url] == st {
			delete(s.stores, url)
		}
	})
	if st.cold != nil {
		s.reportProblem(st.start, s.runReal(ctx, l, l.Args, st.start.Logs))
		return
	}

	// Not before the store can be found: once its health check is answered, the suite claims an API server.
	stop := relay.Serve(ctx, listener, func(connCtx context.Context, client net.Conn) {
		serveEtcdClient(connCtx, client, func() (*etcd, error) { return s.etcdOf(ctx, st, l) })
	})
	l.shim.send(verdict{Served: true})
	select {
	case <-ctx.Done():
	case <-l.noticed:
	}
	stop()
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.closed = true; st.cleanup != nil {
		st.cleanup()
	}
}

func serveEtcdClient(ctx context.Context, client net.Conn, backend func() (*etcd, error)) {
	const healthCheck = "GET /health "
	requests := bufio.NewReader(client)
	head, err := requests.Peek(len(healthCheck))
	if err != nil {
		return
	}
	if string(head) == healthCheck {
		if _, err := http.ReadRequest(requests); err == nil {
			_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"+`{"health":"true","reason":""}`)
		}
		return
	}
	if e, err := backend(); err == nil {
		if server, err := e.dial(ctx); err == nil {
			_ = relay.Join(ctx, client, requests, server)
		}
	}
}

// etcdOf returns the store's etcd, starting an empty one if it has none.
func (s *server) etcdOf(ctx context.Context, st *store, l *lease) (*etcd, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.etcd != nil {
		return st.etcd, nil
	}
	dir := filepath.Join(s.instance.scratch(), s.name("etcd"))
	if err := state.MkdirAll(dir); err != nil {
		return nil, err
	}
	e, err := startEtcd(ctx, newRecipe(l.setup, l.Env, nil), dir, st.start.Logs)
	if err != nil {
		s.reportProblem(st.start, err)
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	st.etcd = e
	s.work.Go(func() {
		if <-e.exited; ctx.Err() == nil {
			s.reportProblem(st.start, e.err)
		}
		_ = os.RemoveAll(dir)
	})
	return e, nil
}

// unused returns why the store cannot become a warm plane's etcd, if it cannot.
func (st *store) unused() error {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.unusedLocked()
}

func (st *store) unusedLocked() error {
	if st.cold == nil && (st.etcd != nil || st.closed) {
		return errors.New("its etcd has already been used")
	}
	return st.cold
}

// become makes the store a plane's etcd, and has it call release when it ends.
func (st *store) become(p *plane, release func()) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if err := st.unusedLocked(); err != nil {
		return err
	}
	st.etcd, st.cleanup = p.etcd, release
	return nil
}
