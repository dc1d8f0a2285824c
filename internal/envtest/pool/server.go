package pool

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ctrldev/ctrldev/internal/pki"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/proc/relay"
	"github.com/ctrldev/ctrldev/internal/state"
)

const authorityName = "ctrldev-testpool"

// server answers shims and sessions.
type server struct {
	instance instance
	logs     string
	identity string
	listener net.Listener
	ca       *pki.CA
	stock    *stock
	// work counts the goroutines that must end before the files can go.
	work sync.WaitGroup

	mu       sync.Mutex
	serial   int
	clients  int
	lastUsed time.Time
	// outdated makes the server end as soon as it is idle, for one that suits the latest client.
	outdated bool
	runs     map[string]*run
	// stores has the etcds that the pool stands in for, by URL.
	stores map[string]*store
	// suites has the latest test process of each directory of logs.
	suites map[string]int
}

// run is the server's side of a Session. Its starts are guarded by the server's mu.
type run struct {
	ctx    context.Context
	starts []*Start
}

func newServer(i instance, logs string, refill bool) (*server, error) {
	if err := state.MkdirAll(string(i)); err != nil {
		return nil, err
	}
	if _, err := state.SocketDir(string(i)); err != nil {
		return nil, err
	}
	ca, err := pki.NewCA(authorityName)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", i.socket())
	if err != nil {
		return nil, err
	}
	return &server{
		instance: i, logs: logs, identity: identity(), listener: listener, ca: ca,
		stock:    &stock{limits: limitsFor(machine.Granted()), refill: refill, demand: newDemand(), broken: map[string]error{}},
		lastUsed: time.Now(), runs: map[string]*run{}, stores: map[string]*store{}, suites: map[string]int{},
	}, nil
}

// serve returns, leaving nothing behind, when ctx ends or no client has come for idle.
func (s *server) serve(ctx context.Context, idle time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	s.stock.launch = func(r recipe, booted func(*plane)) *plane {
		ctx, destroy := context.WithCancel(ctx)
		name := s.name("plane")
		p := &plane{
			recipe: r, ca: s.ca, token: rand.Text(), dir: filepath.Join(s.instance.scratch(), name), logs: filepath.Join(string(s.instance), name),
			destroy: destroy, booted: make(chan struct{}),
		}
		s.work.Go(func() { p.run(ctx, booted) })
		return p
	}
	hangUp := relay.Serve(ctx, s.listener, s.handle)
	_ = wait.PollUntilContextCancel(ctx, min(idle, time.Second), true, func(context.Context) (bool, error) { return !s.needed(idle), nil })
	s.stock.close()
	cancel()
	hangUp()
	s.work.Wait()
	s.instance.removeAbandonedDirs()
	_ = os.RemoveAll(s.instance.scratch())
}

func (s *server) needed(idle time.Duration) bool {
	// Nobody could find a pool whose files were removed, not even to stop it.
	for _, path := range []string{string(s.instance), s.instance.socket()} {
		if _, err := os.Stat(path); err != nil {
			return false
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients > 0 || !s.outdated && time.Since(s.lastUsed) < idle
}

// name returns a name that this server has not used.
func (s *server) name(kind string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	return kind + "-" + strconv.Itoa(s.serial)
}

// peer is the other end of a connection. A failed send shows as a peer that has hung up.
type peer struct {
	conn     net.Conn
	messages *json.Decoder
}

func (p peer) send(message any) { _ = json.NewEncoder(p.conn).Encode(message) }

func (s *server) handle(ctx context.Context, conn net.Conn) {
	client := peer{conn, json.NewDecoder(conn)}
	var req request
	if client.messages.Decode(&req) != nil {
		return
	}
	if req.Status {
		client.send(s.stock.status())
		return
	}
	s.countClient(1)
	defer s.countClient(-1)
	switch {
	case req.Claim != nil:
		s.serveClaim(ctx, client, req.Claim)
	case req.Run != nil:
		s.serveRun(ctx, client, req.Run)
	}
}

func (s *server) countClient(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients += change
	s.lastUsed = time.Now()
}

func (s *server) serveRun(ctx context.Context, client peer, hello *hello) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	name, r := s.name("run"), &run{ctx: ctx}
	s.mu.Lock()
	outdated := hello.Identity != s.identity
	if s.outdated = outdated; !outdated {
		s.runs[name] = r
	}
	s.mu.Unlock()
	if outdated {
		client.send(welcome{})
		return
	}
	defer func() {
		s.amend(func() { delete(s.runs, name) })
		s.stock.update(func(d *demand) { d.forget(name) })
	}()
	s.stock.forgive()
	client.send(welcome{Run: name})

	for {
		var next plan
		if client.messages.Decode(&next) != nil {
			return
		}
		if setup, err := loadSetup(next.Setup); err == nil && !setup.Cold {
			s.stock.update(func(d *demand) { d.expect(name, next.Pending, usualRecipe(setup, next.Env)) })
		}
		s.mu.Lock()
		starts := make([]Start, len(r.starts))
		for i, start := range r.starts {
			starts[i] = *start
		}
		s.mu.Unlock()
		client.send(starts)
	}
}
