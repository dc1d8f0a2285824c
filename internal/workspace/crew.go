package workspace

import (
	"context"
	"io"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/runner/host"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// Crew is the managers of a throwaway cluster, which are tried as one. The main one is the first.
type Crew []*host.Runner

// Crash kills them all without warning, and returns once they are ready again.
func (c Crew) Crash(ctx context.Context) error {
	return kube.Each(ctx, c, func(ctx context.Context, runner *host.Runner) error { return runner.Crash(ctx) })
}

// Process returns one that is at work, or else any, and reports whether they all run.
func (c Crew) Process() (busiest proc.ID, allRun bool) {
	for i, runner := range c {
		process, runs := runner.Process()
		if !runs {
			return process, false
		} else if i == 0 || process.Working() {
			busiest = process
		}
	}
	return busiest, true
}

// Usage is the sum for those that run.
func (c Crew) Usage(ctx context.Context) (sum proc.Usage) {
	for _, runner := range c {
		if process, runs := runner.Process(); runs {
			usage, _ := process.Usage(ctx) // one that has just ended takes nothing
			sum.Memory, sum.CPU = sum.Memory+usage.Memory, sum.CPU+usage.CPU
		}
	}
	return sum
}

// Status is the main manager's.
func (c Crew) Status(ctx context.Context) (manager.Status, error) { return c[0].Status(ctx) }

// Logs copies their output so far, one after the other.
func (c Crew) Logs(ctx context.Context, to io.Writer, follow bool) error {
	for _, runner := range c {
		if err := runner.Logs(ctx, to, follow); err != nil {
			return err
		}
	}
	return nil
}

// LastOutput returns the last lines of one that has ended.
func (c Crew) LastOutput() string {
	for _, runner := range c {
		if _, runs := runner.Process(); !runs {
			return runner.LastOutput()
		}
	}
	return c[0].LastOutput()
}
