package loop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manager"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// converge makes the manager run the installed plan, while the cluster's controllers learn of new kinds.
func (s *stack) converge(ctx context.Context) (changed bool, err error) {
	var kindsErr error
	var kinds sync.WaitGroup
	kinds.Go(func() { kindsErr = s.announceKinds(ctx) })
	changed, err = s.runner.Start(ctx, s.plan, s.binary)
	kinds.Wait()
	if err != nil && ctx.Err() == nil && !errors.Is(err, manager.ErrExited) {
		for _, gap := range s.project.Gaps(err.Error()) {
			err = failure.Hint(err, "%s", gap)
		}
	}
	if err != nil && ctx.Err() == nil && s.opts.Mode == manager.Up && s.supplyMissingKinds(ctx, s.recentLog(ctx), true) {
		return s.converge(ctx)
	}
	return changed, cmp.Or(kindsErr, err)
}

func (s *stack) announceKinds(ctx context.Context) error {
	err := s.cluster.KindsInstalled(ctx, s.newKinds)
	s.newKinds = s.newKinds && err != nil
	return err
}

// start brings an unattended manager up, until its webhooks answer.
func (s *stack) start(ctx context.Context) error {
	began := time.Now()
	changed, err := s.converge(ctx)
	if err == nil {
		err = s.awaitWebhooks(ctx)
	}
	if err != nil {
		s.unblockWrites(ctx)
	} else if changed {
		s.UI.Successf("The manager is ready %s", s.UI.Elapsed(began))
		s.checkWatches(ctx)
	}
	return err
}

// checkWatches looks in the log of a manager that has just started for what its probes do not show.
func (s *stack) checkWatches(ctx context.Context) {
	s.supplyMissingKinds(ctx, s.recentLog(ctx), false)
}

func (s *stack) awaitWebhooks(ctx context.Context) error {
	step := s.UI.Step("Waiting for the webhooks")
	defer step.Close()
	return s.deployer.AwaitWebhooks(ctx, s.plan)
}

// unblockWrites takes away the webhooks of a manager that has not come up. The manager stays, to be looked at.
func (s *stack) unblockWrites(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if status, err := s.runner.Status(ctx); err == nil && status.State == manager.Ready {
		return
	}
	if err := s.deployer.RemoveWebhooks(ctx); err != nil {
		s.UI.Debugf("Leaving the webhooks in place: %v", err)
	} else if slices.ContainsFunc(s.plan.Objects, manifest.IsWebhookConfiguration) {
		s.UI.Notef("The webhooks are removed until the manager is brought up again, so that they block no write.")
	}
}
