package loop

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manager"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/web"
)

// logLag is how long a manager's last words may take to arrive after the news that it has exited.
const logLag = 400 * time.Millisecond

// session is a stack that follows the project's files until the user leaves.
type session struct {
	*stack
	edits    *edits
	printer  logPrinter
	debugger *debugger
	activity *activity
	page     *web.Server
	enter    *enterKey
	// exits carries the reason why the manager has ended by itself.
	exits chan string
	// exited is true from then until the next swap.
	exited bool
	// samplesDue is true until the samples have been applied for the first time.
	samplesDue bool
	// deployed is the digest of the pod that the manager has, or empty if the last deploy did not finish.
	deployed string
}

// Dev is Up that then shows the manager's log and reloads on save, under Delve if mode is manager.Debug.
// When ctx ends, it leaves the newest code running as Up would. A line of input retries what has failed.
func (w *Workspace) Dev(ctx context.Context, p *project.Project, mode manager.Mode, input io.Reader) error {
	command := map[manager.Mode]string{manager.Dev: "dev", manager.Debug: "debug"}[mode]
	if w.Config.Run == manager.None {
		return failure.Usage("`ctrldev %s` needs a manager to run, so --run cannot be none", command)
	}
	printer, err := w.printer()
	if err != nil {
		return err
	}
	s := &session{printer: printer, exits: make(chan string, 1), samplesDue: true}
	var unlock func()
	s.stack, unlock, err = w.open(ctx, command, p, manager.Options{Mode: mode, Wait: mode == manager.Debug && w.Config.Wait, OnExit: func(reason string) {
		s.reportExit("the manager has exited: " + reason)
	}})
	if err != nil {
		return err
	}
	defer unlock()

	s.activity = w.beginActivity(command)
	defer s.activity.end()

	if mode == manager.Debug {
		if s.debugger, err = listenForDebuggers(ctx, s.stack, s.reportExit); err != nil {
			return err
		}
		defer s.debugger.close()
	}
	// After the debugger, whose port the page could otherwise be given as a free one.
	if s.page, err = w.Page(ctx); err != nil {
		return err
	}
	defer s.page.Close()
	// Watching starts before anything is read, so that no save falls between the two.
	if s.edits, err = watchEdits(ctx, s.stack); err != nil {
		return err
	}
	defer s.edits.close()
	if err := s.prepare(ctx, s.edits.ignore); err != nil {
		return err
	}
	s.enter = listenForEnter(ctx, input)
	err = s.run(ctx)
	if leaveErr := s.leave(context.WithoutCancel(ctx)); leaveErr != nil {
		w.UI.Error(leaveErr)
	}
	return err
}

func (s *session) reportExit(reason string) {
	select {
	case s.exits <- reason:
	default:
	}
}

func (s *session) run(ctx context.Context) error {
	forwards, err := s.forwards(ctx, s.choice)
	if err != nil {
		return err
	}
	defer s.warnOfTroubles(ctx)()
	s.edits.track()
	s.debugger.use(s.binary)
	// From here on a failure is something that a save can mend.
	if _, err = s.redeploy(ctx, s.binary); err == nil {
		err = s.firstSamples(ctx)
	} else if !errors.Is(err, manager.ErrExited) {
		s.edits.pending.manifests = true
	}
	s.show(ctx, err)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	logCtx, stopLogs := context.WithCancel(ctx)
	var following sync.WaitGroup
	log := io.MultiWriter(s.printer, s.borrowing.listen())
	following.Go(func() {
		if err := s.runner.Logs(logCtx, log, true); logCtx.Err() == nil {
			s.UI.Warnf("The manager's log has stopped: %v", err)
		}
		_ = s.printer.Close()
	})
	defer following.Wait()
	defer stopLogs()

	defer s.announceSamples(ctx)()

	PrintForwards(s.UI, forwards)
	PrintPage(s.UI, s.page)
	s.debugger.announce()
	s.UI.Infof("Watching for edits. Ctrl-C leaves everything running.")
	return s.follow(ctx)
}

func (s *session) follow(ctx context.Context) error {
	for ctx.Err() == nil {
		if s.edits.fresh {
			s.show(ctx, s.reload(ctx))
			continue
		}
		s.activity.watching()
		select {
		case <-ctx.Done():
		case files := <-s.edits.watcher.Changes():
			s.edits.add(ctx, files)
		case <-s.enter.presses:
			s.retry()
		case err := <-s.edits.watcher.Errors():
			s.UI.Error(err)
		case lines := <-s.borrowing.missed:
			s.supplyMissingKinds(ctx, lines, false)
		case reason := <-s.exits:
			s.exited = true
			time.Sleep(logLag)
			_ = s.printer.Flush()
			if !s.restartWithMissingKinds(ctx) {
				s.UI.Error(s.offerRetry(failure.Hint(errors.New(reason), "save a fix, and it starts again")))
				s.note(s.project.Gaps(s.recentLog(ctx))...)
			}
		case <-s.debugger.resumed():
			if s.samplesDue {
				s.show(ctx, s.firstSamples(ctx))
			}
		}
	}
	return ctx.Err()
}

// firstSamples waits for the webhooks and applies the samples. A pause, an exit or a save ends the
// attempt, and the next one follows the resume or the reload.
func (s *session) firstSamples(ctx context.Context) error {
	running, cancel := s.debugger.untilPaused(ctx)
	defer cancel()
	if err := s.whileWanted(running, s.awaitWebhooks); err != nil {
		return err
	}
	err := s.serveSamples(ctx)
	s.samplesDue = err != nil
	return err
}

// show reports a failure that the session outlives.
func (s *session) show(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, context.Canceled) && !errors.Is(err, manager.ErrExited) {
		err = s.offerRetry(err)
		s.UI.Error(err)
		s.activity.failed(err)
	}
}
