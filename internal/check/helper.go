package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

const (
	// fewestJobs is what makes it worth a helper's while to join a turn.
	fewestJobs = 3
	// longestStart is how long a manager that is starting may hold up the lead.
	longestStart = 15 * time.Second
)

// helper runs cases on a cluster of its own, and gives up as soon as anything is not as on the lead's.
type helper struct {
	*crew
	number   int
	settings settings
	rig      *rig
	// placed counts the earlier samples that its cluster has.
	placed int
}

// work returns an error only if the helper's cluster stays.
func (h *helper) work() error {
	ctx, cancel := context.WithCancel(h.lifetime)
	defer cancel()
	// Until it has a sample, whose manager may have something outside to clean up, it can stop at any moment.
	keepOn := context.AfterFunc(h.dismissed, cancel)
	var err error
	h.rig, err = newRig(term.Discard(), h.settings, func(server string, onExit func(string)) (*workspace.Throwaway, error) {
		h.reading.Lock()
		defer h.reading.Unlock()
		return h.lead.throwaway.Twin(ctx, h.number, server, onExit)
	})
	if err == nil {
		if err = h.start(ctx); err == nil && keepOn() {
			err = h.serve(ctx)
		}
	}
	if err != nil && ctx.Err() == nil {
		h.lead.ui.Debugf("Cluster %d runs no more cases: %s", h.number, term.Shorten(h.lead.world.masker().Text(err.Error()), lineLimit))
	}
	if cancel(); h.rig == nil {
		return nil
	}
	return h.rig.close(ctx)
}

func (h *helper) start(ctx context.Context) error {
	plan, err := h.rig.throwaway.Replicate(ctx, h.lead.throwaway)
	if err != nil {
		return err
	}
	// While the lead's manager is up, a port that cannot be moved stays its own, and this one fails to start.
	h.lead.mayRestart.RLock()
	release := sync.OnceFunc(h.lead.mayRestart.RUnlock)
	defer release()
	defer time.AfterFunc(longestStart, release).Stop()
	_, err = h.rig.start(ctx, plan, h.objects)
	return err
}

func (h *helper) serve(ctx context.Context) error {
	for {
		turn := h.currentTurn()
		if h.open(turn) >= fewestJobs {
			if err := h.join(ctx, turn); err != nil {
				return err
			}
		}
		select {
		case <-h.dismissed.Done():
			return nil
		case <-turn.over:
		}
	}
}

func (h *helper) join(ctx context.Context, turn *turn) error {
	for ; h.placed < len(turn.left); h.placed++ {
		if h.dismissed.Err() != nil || h.open(turn) == 0 {
			return nil
		}
		if err := h.adopt(turn.left[h.placed]).leaveInPlace(ctx); err != nil {
			return err
		}
	}
	t := h.adopt(turn.trial)
	t.begin(ctx)
	if err := t.attempt(ctx, t.resembleLead, selector{}); err != nil {
		return err
	}
	h.lead.ui.Debugf("Cluster %d takes cases of %s.", h.number, t.sample.ref())
	for j := h.takeLast(turn); j != nil; j = h.takeLast(turn) {
		if err := h.run(ctx, t, j); err != nil {
			return err
		}
	}
	return nil
}

func (h *helper) run(ctx context.Context, t *trial, j *job) error {
	defer close(j.done)
	cases, _ := t.cases(j.property)
	began := time.Now()
	err := t.attempt(ctx, cases[slices.IndexFunc(cases, func(c testCase) bool { return c.name == j.name })].run, j.selector)
	if t.observer.anyRefused() {
		// The lead judges the refusals, so it must meet this one itself.
		return errors.New("the manager was refused a request")
	}
	sound := err == nil || errors.As(err, new(inapplicable))
	// A write that depends on timing may well be made on the lead's cluster.
	j.ran = sound && !errors.Is(err, notReached) || errors.As(err, new(*violation))
	j.err, j.took = err, time.Since(began)
	if j.warnings, t.warnings = t.warnings, nil; sound {
		return nil
	}
	return fmt.Errorf("%s: %w", j.selector, err)
}

// detached returns a copy of what the trial knows, for helpers. They only read what it shares with the original,
// which does not add to that before they are gone.
func (t *trial) detached() trial {
	return trial{rig: &rig{settings: t.settings}, sample: t.sample, baseline: t.baseline, watched: t.watched}
}

func (h *helper) adopt(t trial) *trial {
	h.rig.settings = t.settings
	t.rig, t.waiting = h.rig, func(readiness.Verdict) {}
	return &t
}

// resembleLead fails if an undisturbed run ends otherwise here, as when it holds something of its cluster or its manager.
func (t *trial) resembleLead(ctx context.Context) error {
	if err := t.create(ctx, t.sample.object); err != nil {
		return err
	}
	return t.expect(ctx, t.hold(), max(t.quiet(), t.approach.silence*3/2), func() *violation {
		if differences := t.reference.Compare(t.snapshot()); len(differences) > 0 {
			return differing(fmt.Sprintf("%s is not as on the first cluster", differences[0].Object), differences)
		}
		return nil
	})
}
