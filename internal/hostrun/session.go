package hostrun

import (
	"context"
	"time"

	"github.com/ctrldev/ctrldev/internal/hostrun/logfile"
)

// session is the connection by which Dev and Debug attend the manager. Runner.mu guards it.
type session struct {
	*conversation
	// told is the last run whose end the caller knows of.
	told int
}

func (r *Runner) beginSession(ctx context.Context) error {
	if r.session != nil {
		return nil
	}
	c, _, err := open(ctx, r.project, request{Op: opAttend})
	if err != nil {
		return err
	}
	r.session = &session{conversation: c}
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
func (r *Runner) attend(ctx context.Context, s *session) {
	for connected := true; connected; {
		var run report
		connected = s.reports.Decode(&run) == nil
		// The panic comes first, from whoever follows the log.
		time.Sleep(3 * logfile.Latency)
		if reason := r.news(ctx, s, run, connected); reason != "" && r.opts.OnExit != nil {
			r.opts.OnExit(reason)
		}
	}
}

// news returns why the manager ended, unless the caller knows or has caused it.
func (r *Runner) news(ctx context.Context, s *session, run report, connected bool) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.session != s:
		return ""
	case !connected:
		_ = r.shutDown(ctx) // the next Swap tries again
		return "its supervisor ended"
	case run.Run <= s.told:
		return ""
	}
	return r.exitReason(r.spec, run)
}
