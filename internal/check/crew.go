package check

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

const (
	// earlyHelpers are started for a full check before its cases are known.
	earlyHelpers = 3
	// casesPerCluster take about as long as one more takes to start.
	casesPerCluster = 16
)

// crew lends the lead, which is the first rig, helpers with a cluster and a manager each. The lead goes through a
// sample's cases from the first, and they from the last. Only the lead reports, so the order of results is that
// of a check without them.
type crew struct {
	// lifetime is the check's. Once dismissed has ended, helpers finish their case and go.
	lifetime, dismissed context.Context
	dismiss             context.CancelFunc
	lead                *rig
	objects             manifest.Set
	// most bounds hired. Only the lead uses the two.
	most, hired int
	// left are the samples that the lead has left in its cluster.
	left    []trial
	helpers sync.WaitGroup
	// reading lets one helper at a time read the project.
	reading sync.Mutex

	mu sync.Mutex
	// turn is the sample whose cases are on offer.
	turn      *turn
	leftovers error
}

// turn is a trial as its undisturbed runs have left it, with its cases.
type turn struct {
	trial trial
	left  []trial
	jobs  []*job
	// over is closed when there is a next turn.
	over chan struct{}
}

// job is a case that the lead or one helper runs.
type job struct {
	selector
	taken bool
	// done is closed by the helper that has taken it. ran is false if that has nothing to tell.
	done     chan struct{}
	ran      bool
	err      error
	warnings []string
	took     time.Duration
}

func newCrew(ctx context.Context, lead *rig, objects manifest.Set, most int) *crew {
	c := &crew{lifetime: ctx, lead: lead, objects: objects, most: most, turn: &turn{over: make(chan struct{})}}
	c.dismissed, c.dismiss = context.WithCancel(ctx)
	return c
}

// hire brings the helpers up to that many, if there may be.
func (c *crew) hire(wanted int) {
	for c.hired < min(wanted, c.most) && c.dismissed.Err() == nil {
		c.hired++
		h := &helper{crew: c, number: c.hired + 1, settings: c.lead.settings}
		c.helpers.Go(func() {
			err := h.work()
			c.mu.Lock()
			defer c.mu.Unlock()
			c.leftovers = errors.Join(c.leftovers, err)
		})
	}
}

// wait returns when all helpers have gone, with what they could not remove.
func (c *crew) wait() error {
	c.helpers.Wait()
	return c.leftovers
}

// disband leaves the lead alone for the rest of the check, and reports whether it was not so before.
func (c *crew) disband() bool {
	had := c.hired > 0 && c.dismissed.Err() == nil
	c.dismiss()
	c.helpers.Wait()
	return had
}

// offer opens the turn of a trial that has had its undisturbed runs.
func (c *crew) offer(t *trial, cases []selector) {
	next := &turn{trial: t.detached(), over: make(chan struct{})}
	for _, chosen := range cases {
		next.jobs = append(next.jobs, &job{selector: chosen, done: make(chan struct{})})
	}
	c.hire(len(cases) / casesPerCluster)
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.turn.over)
	next.left, c.turn = slices.Clip(c.left), next
}

func (c *crew) noteLeft(t *trial) {
	if c != nil {
		c.left = append(c.left, t.detached())
	}
}

// collect returns a case once a helper has run it, or nil if it is the lead's to run.
func (c *crew) collect(chosen selector) *job {
	c.mu.Lock()
	i := slices.IndexFunc(c.turn.jobs, func(j *job) bool { return j.selector == chosen })
	if i < 0 {
		c.mu.Unlock()
		return nil
	}
	j := c.turn.jobs[i]
	byHelper := j.taken
	j.taken = true
	c.mu.Unlock()
	if byHelper {
		if <-j.done; j.ran {
			return j
		}
	}
	return nil
}

func (c *crew) currentTurn() *turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.turn
}

// open counts the jobs of a turn that nobody has taken.
func (c *crew) open(t *turn) (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, j := range t.jobs {
		if !j.taken {
			count++
		}
	}
	return count
}

// takeLast returns nil if a helper has no more to do in this turn.
func (c *crew) takeLast(t *turn) *job {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, j := range slices.Backward(t.jobs) {
		if !j.taken && c.dismissed.Err() == nil {
			j.taken = true
			return j
		}
	}
	return nil
}
