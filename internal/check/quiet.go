package check

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	shortestTick, longestTick = 15 * time.Millisecond, 50 * time.Millisecond
	// busyWeight slows the clock while there is work under way. It does not stop it, for a manager that is never idle.
	busyWeight = 20
	// recheck is how often a condition is tried again while nothing happens.
	recheck = 100 * time.Millisecond

	// A manager is taken to be in a loop at hotWrites to one object, and writesPerObject more for each other one.
	hotWrites, writesPerObject = 100, 4
	mostObjects                = 1000
)

// clock measures the time in which the manager and the cluster had nothing to do. Work that is under way is
// a request in flight or a thread that can run, so a loaded machine makes every wait longer and changes no result.
type clock struct {
	*rig
	servers  []proc.ID
	activity int
	// quiet is the time since the last write, and spent the time since the clock was made.
	quiet, spent time.Duration
	// longestGap is the longest quiet that a write has ended.
	longestGap time.Duration
}

func (r *rig) newClock() *clock {
	return &clock{rig: r, servers: r.throwaway.Cluster.Processes(), activity: r.activitySoFar()}
}

func (r *rig) activitySoFar() int {
	return r.journal.activity() + r.world.activity() + r.meter.activity()
}

// tick lets a moment pass. It returns a violation if the manager has ended or is in a loop.
func (c *clock) tick(ctx context.Context) error {
	step := min(max(c.quiet/4, shortestTick), longestTick)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case reason := <-c.exits:
		return c.exited(ctx, reason)
	case <-time.After(step):
	}
	activity := c.activitySoFar()
	if activity != c.activity || c.working() {
		step /= busyWeight
	}
	c.spent += step
	if activity == c.activity {
		c.quiet += step
		return nil
	}
	c.activity, c.longestGap, c.quiet = activity, max(c.longestGap, c.quiet), 0
	if _, times, objects := c.journal.mostWritten(); times > hotWrites+writesPerObject*objects || objects > mostObjects {
		return c.restless()
	}
	return nil
}

func (c *clock) working() bool {
	if c.proxy.Busy() {
		return true
	}
	manager, _ := c.throwaway.Manager.Process()
	return manager.Working() || manager.ChildrenWorking() || slices.ContainsFunc(c.servers, proc.ID.Working)
}

// expired reports whether this wait has taken as long as any may.
func (c *clock) expired() bool { return c.spent > 3*c.patience+c.settleTime }

func (c *clock) restless() *violation {
	object, times, objects := c.journal.mostWritten()
	v := &violation{summary: fmt.Sprintf("the writes do not stop: the manager has written %s %d times", object, times), about: []trace.Ref{object}}
	switch {
	case times == 0:
		v.summary = "the objects keep changing, though the manager does not write them"
	case objects > times:
		v.summary, v.about = fmt.Sprintf("the writes do not stop: the manager has written %d objects", objects), nil
	}
	return v
}

// reconciling asks the manager's metrics, if it serves any, for work that nothing else shows, such as a slow call to another system.
func (r *rig) reconciling(ctx context.Context) bool { return r.gauge(ctx, activeWorkers) > 0 }

// backlog counts the objects that are being reconciled or wait for it, as far as the metrics tell.
func (r *rig) backlog(ctx context.Context) int { return r.gauge(ctx, activeWorkers, "workqueue_depth") }

const activeWorkers = "controller_runtime_active_workers"

// gauge adds up all series of the metrics with these names.
func (r *rig) gauge(ctx context.Context, names ...string) (sum int) {
	r.observer.scraping.Store(true)
	defer r.observer.scraping.Store(false)
	status, err := r.throwaway.Manager.Status(ctx)
	var text strings.Builder
	if err != nil || r.metrics.Read(ctx, r.client, status, &text) != nil {
		return 0
	}
	for line := range strings.Lines(text.String()) {
		if name, _, _ := strings.Cut(line, "{"); slices.Contains(names, name) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' ')+1:]), 64)
			sum += int(value)
		}
	}
	return sum
}

// settle waits until nothing has been written for the given time, and returns the longest gap between writes.
func (r *rig) settle(ctx context.Context, quiet time.Duration) (longestGap time.Duration, err error) {
	c := r.newClock()
	for due := quiet; !c.expired(); {
		if err := c.tick(ctx); err != nil {
			return 0, err
		}
		switch {
		case c.quiet < quiet:
			due = quiet
		case c.quiet < due:
		case !r.reconciling(ctx):
			// A reconcile may have ended with a write while the metrics were read.
			if err := c.tick(ctx); err != nil || c.quiet > 0 {
				return c.longestGap, err
			}
		default:
			due = c.quiet + recheck
		}
	}
	if c.quiet < quiet {
		return c.longestGap, c.restless()
	}
	return c.longestGap, nil
}

// expect waits until verify finds nothing wrong after hold without a write. It returns what verify
// last found once the manager has done nothing about it for as long as patience.
func (r *rig) expect(ctx context.Context, hold, patience time.Duration, verify func() *violation) error {
	c := r.newClock()
	for due := hold; ; {
		if err := c.tick(ctx); err != nil {
			return err
		}
		if c.quiet < hold {
			due = hold
		}
		// The effect of a write can be seen before the proxy has its answer, and has decided what becomes of that.
		if (c.quiet < due || r.proxy.Busy()) && !c.expired() {
			continue
		}
		overdue := c.expired() || c.quiet >= patience && !r.reconciling(ctx) && c.activity == r.activitySoFar()
		found := verify()
		if found == nil {
			return nil
		}
		if overdue {
			return found
		}
		due = c.quiet + recheck
	}
}
