package hostrun

import "context"

func (r *Runner) beginSession(ctx context.Context) (err error) {
	if r.session != nil {
		return nil
	}
	if r.session, _, err = open(ctx, r.project, request{Op: opAttend}); err != nil {
		return err
	}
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
		if reason := r.news(ctx, session, run, connected); reason != "" && r.opts.OnExit != nil {
			r.opts.OnExit(reason)
		}
	}
}

// news returns why the manager ended, unless this Runner has moved on from it.
func (r *Runner) news(ctx context.Context, session *conversation, run report, connected bool) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.session != session:
		return ""
	case !connected:
		_ = r.shutDown(ctx) // the next Swap tries again
		return "its supervisor ended"
	}
	return r.exitReason(r.spec, run)
}
