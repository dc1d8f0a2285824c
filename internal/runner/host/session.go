package host

import (
	"context"
	"errors"
)

func (r *Runner) beginSession(ctx context.Context) (err error) {
	if r.session != nil {
		return nil
	}
	if r.session, _, err = open(ctx, r.dir, request{Op: opAttend}); err != nil {
		return err
	}
	r.told = 0
	go r.attend(context.WithoutCancel(ctx), r.session)
	return nil
}

func (r *Runner) endSession() {
	if r.session != nil {
		_ = r.session.Close()
		r.session = nil
	}
}

// attend calls OnExit for each manager that ends, until the session does.
func (r *Runner) attend(ctx context.Context, session *conversation) {
	for connected := true; connected; {
		var run report
		connected = session.reports.Decode(&run) == nil
		r.hear(ctx, session, run, connected)
	}
}

// hear passes on that the manager has ended, unless this Runner has moved on from it.
func (r *Runner) hear(ctx context.Context, session *conversation, run report, connected bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.session != session:
	case connected:
		r.tellOfExit(run)
	default:
		_ = r.shutDown(ctx) // the next Reload tries again
		r.opts.OnExit("its supervisor ended")
	}
}

// tellOfExit tells of each process once, whether the session or a wait for the manager sees its end first.
func (r *Runner) tellOfExit(run report) {
	if run.Run > r.told {
		r.told = run.Run
		r.opts.OnExit(r.exitReason(r.spec, run))
	}
}

// tellOfCrash turns a crash into an exit if there is a session to hear of it, and returns any other error.
func (r *Runner) tellOfCrash(err error) error {
	crash, crashed := errors.AsType[*crashError](err)
	if !crashed || r.session == nil {
		return err
	}
	r.tellOfExit(crash.run)
	return nil
}
