package host

import (
	"context"
	"errors"
	"time"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	// startAttempts allows for a port that is taken between choosing it and listening on it.
	startAttempts   = 3
	supervisorGrace = 3 * time.Second
)

func (r *Runner) start(ctx context.Context, binary build.Binary) (changed bool, err error) {
	for range startAttempts {
		if changed, err = r.converge(ctx, binary); !curableByRefit(err) {
			break
		}
	}
	return changed, err
}

func (r *Runner) converge(ctx context.Context, binary build.Binary) (changed bool, err error) {
	wanted, err := r.draft(ctx, r.workload, binary)
	if err != nil {
		return false, err
	}
	if err := r.dir.install(binary.Path); err != nil {
		return false, err
	}
	before, reusable := r.reusable(ctx, wanted)
	if !reusable {
		if err := r.replaceSupervisor(ctx, wanted); err != nil {
			return true, err
		}
	}
	if r.opts.Mode != manager.Up {
		if err := r.beginSession(ctx); err != nil {
			return !reusable, err
		}
	}
	req := request{Op: opRun, Binary: binary.ID}
	if r.opts.Mode == manager.Debug {
		socket, err := socketPath(r.dir, delveSocket)
		if err != nil {
			return !reusable, err
		}
		req.Delve = debug.DelveArgs(r.dir.binary(), r.spec.Args, "unix:"+socket)
		req.DelveEnv = delveEnv()
	}
	run, err := ask(ctx, r.dir, req)
	if err != nil {
		return !reusable, err
	}
	if run.Absent != "" && run.Missing == "" {
		r.once.Say(r.ui.Warnf, "The manager may not find itself in the cluster: "+run.Absent)
	}
	return !reusable || run.Run != before.Run, r.await(ctx, r.spec, run, readyLimit)
}

// reusable reports whether a supervisor runs the manager from these inputs. One whose manager
// is down does not count, because its ports may have been taken since.
func (r *Runner) reusable(ctx context.Context, wanted *draft) (report, bool) {
	current, err := loadSpec(r.dir)
	if err != nil || current.Inputs != wanted.Inputs {
		return report{}, false
	}
	run, err := ask(ctx, r.dir, request{Op: opReport})
	if err != nil || run.PID == 0 {
		return report{}, false
	}
	r.spec = current
	return run, true
}

func (r *Runner) replaceSupervisor(ctx context.Context, wanted *draft) error {
	if err := r.shutDown(ctx); err != nil {
		return err
	}
	if err := r.fit(ctx, wanted); err != nil {
		return err
	}
	r.once.Say(r.ui.Notef, wanted.notes...)
	r.spec = &wanted.spec
	if err := state.Save(r.dir.spec(), specVersion, r.spec); err != nil {
		return err
	}
	if _, err := r.dir.supervisor().Launch(ctx, SupervisorCommand, string(r.dir)); err != nil {
		return err
	}
	return failure.Hint(r.dir.supervisor().Await(ctx, "the manager's supervisor", func() bool {
		_, err := ask(ctx, r.dir, request{Op: opReport})
		return err == nil
	}), "run the command again")
}

// shutDown ends the supervisor and all that it started, in whatever state they are.
func (r *Runner) shutDown(ctx context.Context) error {
	defer r.endSession()
	return errors.Join(r.dir.supervisor().Stop(ctx, supervisorGrace), sweep(ctx, r.dir))
}
