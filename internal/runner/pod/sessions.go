package pod

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// sessions are those of all the pods of one manager.
type sessions []*session

func (all sessions) need(binary build.Binary) bool {
	return slices.ContainsFunc(all, func(s *session) bool { return s.needs(binary) })
}

// swap is postponed only if no pod answers, since a DaemonSet need not have one on every node.
func (all sessions) swap(ctx context.Context, binary build.Binary, delveRestarts bool) error {
	var outcomes []error
	for _, s := range all {
		if err := s.swap(ctx, binary, delveRestarts); !errors.Is(err, manager.ErrPostponed) {
			outcomes = append(outcomes, err)
		}
	}
	if len(outcomes) == 0 {
		return manager.ErrPostponed
	}
	return errors.Join(outcomes...)
}

func (all sessions) close() {
	for _, s := range all {
		s.close()
	}
}

// awaitReady waits until the manager serves or has exited or, under Debug, until Delve has it.
func (all sessions) awaitReady(ctx context.Context, progress func(string)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	available := make(chan error, 1)
	go func() { available <- all[0].client.AwaitManager(ctx, all[0].deployed.Manager, progress) }()

	const deliveryLimit = 2 * time.Minute
	var overdue <-chan time.Time
	for ready := all[0].opts.Mode == manager.Debug; ; {
		select {
		case err := <-available:
			if err != nil {
				return err
			}
			// A DaemonSet is also ready if no node suits it.
			if _, err := managerPod(ctx, all[0].client, all[0].deployed.Manager, ""); errors.Is(err, errNoPod) && all[0].node != "" {
				return nil
			}
			ready, overdue = true, time.After(deliveryLimit)
		case <-overdue:
			return fmt.Errorf("the manager's pod is up, but it did not take the binary within %s; -v shows why", deliveryLimit)
		case <-time.After(20 * time.Millisecond):
		}
		if slices.ContainsFunc(all, func(s *session) bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.exit != "" || s.instance != "" && ready
		}) {
			return nil
		}
	}
}
