package pod

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/term"
)

// session keeps the newest binary running in the manager's pod, whichever pod and container that is by now.
type session struct {
	client   *kube.Client
	deployed record
	// node is set for a DaemonSet, which has a session for each.
	node  string
	host  cluster.Host
	key   agent.Key
	ui    *term.UI
	opts  manager.Options
	close func()

	mu     sync.Mutex
	binary build.Binary
	// control is nil while no supervisor answers.
	control *control
	// instance is the supervisor that was last given binary.
	instance string
	// exit says how the manager ended, if it has.
	exit string
	// hostUnreachable is true once the pod has failed to fetch a binary.
	hostUnreachable bool
	// sent is the last binary that took the port-forward.
	sent []byte
}

// start follows the manager's pods until close is called.
func (s *session) start(ctx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var following sync.WaitGroup
	s.close = func() { cancel(); following.Wait() }
	following.Go(func() {
		for ctx.Err() == nil {
			s.followPod(ctx)
			select {
			case <-ctx.Done():
			case <-time.After(retryInterval):
			}
		}
	})
}

// followPod attends to the current pod's supervisor until the connection is lost.
func (s *session) followPod(ctx context.Context) {
	pod, err := managerPod(ctx, s.client, s.deployed.Manager, s.node)
	// The kubelet reports a started container up to a second late, so the supervisor is asked instead.
	if err != nil || pod.Status.PodIP == "" {
		return
	}
	control := dialAgent(s.client.Config, s.key, pod, supervisorPort(s.deployed.Place))
	defer control.Close()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.control = nil
	}()
	for state := range control.states(ctx) {
		if err := s.observe(ctx, control, state); err != nil {
			s.ui.Debugf("Giving the pod its binary: %v", err)
			return
		}
	}
}

func (s *session) observe(ctx context.Context, control control, state supervisorState) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.control = &control
	switch {
	case state.Instance != s.instance:
		if err := s.restart(ctx); err != nil {
			return err
		}
		s.instance = state.Instance
	case state.Exit == "":
		s.exit = ""
	case s.opts.Mode == manager.Debug:
		// It is Delve that has ended, and no session goes on without it.
		time.Sleep(time.Second)
		return errors.Join(s.client.ReleaseLeases(ctx, s.deployed.Leader), control.start(ctx))
	case s.exit == "":
		s.exit = state.Exit
		s.opts.OnExit(state.Exit)
	}
	return nil
}

// restart runs s.binary in place of whatever runs. The old manager stops while the new one is on its way.
func (s *session) restart(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.deliver(groupCtx) })
	group.Go(func() error {
		if err := s.control.stop(groupCtx); err != nil {
			return err
		}
		return s.client.ReleaseLeases(groupCtx, s.deployed.Leader)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	s.exit = ""
	return s.control.start(ctx)
}

func (s *session) needs(binary build.Binary) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.binary.ID != binary.ID || s.exit != ""
}

// swap replaces the binary now or, between two pods, as soon as the next one answers.
// With delveRestarts it stops and starts nothing.
func (s *session) swap(ctx context.Context, binary build.Binary, delveRestarts bool) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.binary = binary
	switch {
	case s.control == nil:
		s.instance, s.exit = "", ""
		return manager.ErrPostponed
	case delveRestarts:
		err = errors.Join(s.deliver(ctx), s.client.ReleaseLeases(ctx, s.deployed.Leader))
	default:
		err = s.restart(ctx)
	}
	if err != nil {
		s.instance = ""
	}
	return err
}
