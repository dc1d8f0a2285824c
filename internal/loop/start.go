package loop

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// Converge makes the managers run the release, while the cluster's controllers learn of new kinds.
// It returns those that did not do so already.
func (f *Fleet) Converge(ctx context.Context, release Release) (changed []int, err error) {
	var kindsErr error
	var kinds sync.WaitGroup
	kinds.Go(func() { kindsErr = f.Installer.AnnounceKinds(ctx) })
	ran, failed := make([]bool, len(f.members)), make([]bool, len(f.members))
	err = f.each(func(i int, m member) (err error) {
		ran[i], err = m.runner.Run(ctx, release.Plan, release.Binaries[i])
		failed[i] = err != nil
		return err
	})
	kinds.Wait()
	if err != nil && ctx.Err() == nil {
		supplied := func(i int) bool {
			return f.Installer.SupplyKinds(ctx, release.Sources, f.recentLog(ctx, f.members[i]), true)
		}
		if f.mode == manager.Up && slices.ContainsFunc(where(failed), supplied) {
			return f.Converge(ctx, release)
		}
		err = f.WithGaps(err)
	}
	return where(ran), cmp.Or(kindsErr, err)
}

// WithGaps adds to a manager's failure what it lacks here.
func (l *Loop) WithGaps(err error) error {
	for _, gap := range l.Gaps(err.Error()) {
		err = failure.Hint(err, "%s", gap)
	}
	return err
}

// start brings unattended managers up, until their webhooks answer.
func (f *Fleet) start(ctx context.Context, release Release) error {
	began := time.Now()
	changed, err := f.Converge(ctx, release)
	if err == nil {
		err = f.Installer.AwaitWebhooks(ctx, release.Plan)
	}
	if err != nil {
		f.unblockWrites(ctx, release.Plan)
	} else if len(changed) > 0 {
		subject := "The manager is"
		if f.several() {
			subject = "The managers are"
		}
		f.UI.Successf("%s ready %s", subject, f.UI.Elapsed(began))
		f.CheckWatches(ctx, release)
	}
	return err
}

// CheckWatches looks in the logs of managers that have just started for what their probes do not show.
func (f *Fleet) CheckWatches(ctx context.Context, release Release) {
	for _, m := range f.members {
		f.Installer.SupplyKinds(ctx, release.Sources, f.recentLog(ctx, m), false)
	}
}

// unblockWrites takes the webhooks away if a manager has not come up. The manager stays, to be looked at.
func (f *Fleet) unblockWrites(ctx context.Context, plan *manifest.Plan) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	down := func(m member) bool {
		status, err := m.runner.Status(ctx)
		return err != nil || status.State != manager.Ready
	}
	if !slices.ContainsFunc(f.members, down) {
		return
	}
	if err := f.Installer.RemoveWebhooks(ctx); err != nil {
		f.UI.Debugf("Leaving the webhooks in place: %v", err)
	} else if slices.ContainsFunc(plan.Objects, manifest.IsWebhookConfiguration) {
		f.UI.Notef("The webhooks are removed until the manager is brought up again, so that they block no write.")
	}
}
