package loop

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/logs"
	"github.com/ctrldev/ctrldev/internal/loop/watch"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// logLag is how long a manager's last words may take to arrive after the news that it has exited.
const logLag = 400 * time.Millisecond

// Attendance is what a session needs beyond a Loop.
type Attendance struct {
	// Command is dev or debug.
	Command string
	// Debug, if set, has Loop.Debugged run under Delve.
	Debug *config.Debug
	// Input has a line whenever the user wants what has failed tried again.
	Input io.Reader
	// Log makes a printer for each manager.
	Log   func(to io.Writer) LogPrinter
	Watch func(watch.Set) (Watcher, error)
	// Installed is called before the managers first start, and Started after, even if they have failed to.
	Installed func(context.Context) error
	Started   func(context.Context)
}

// LogPrinter shows a manager's output. Flush is called between one process and the next.
type LogPrinter interface {
	io.WriteCloser
	Flush() error
}

// Session follows the project's files until the user leaves.
type Session struct {
	*Fleet
	Attendance
	edits    *edits
	debugger *debugger
	activity *activity
	enter    *enterKey
	printers []LogPrinter

	release Release
	// deployed is the digest of the pods that the managers have, or empty if the last deploy did not finish.
	deployed string
	// down is true of each manager from its exit, or a failed restart, until the next restart.
	down []bool
	// samplesDue is true until the samples have been applied for the first time.
	samplesDue bool
}

// Attend opens a session, and takes the debugger's port. Callers must call Close.
func (l *Loop) Attend(ctx context.Context, a Attendance) (s *Session, err error) {
	s = &Session{Attendance: a, activity: l.beginActivity(a.Command), down: make([]bool, len(l.Managers)), samplesDue: true}
	for _, m := range l.Managers {
		to := l.UI.Out
		if l.several() {
			to = logs.Labelled(to, m.Name)
		}
		s.printers = append(s.printers, a.Log(to))
	}
	if a.Debug == nil {
		s.Fleet = l.Fleet(manager.Dev, false)
		return s, nil
	}
	s.Fleet = l.Fleet(manager.Debug, a.Debug.Wait)
	if s.debugger, err = listenForDebuggers(ctx, s.Fleet, *a.Debug); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close frees what Attend has taken.
func (s *Session) Close() {
	s.debugger.close()
	s.Fleet.Close()
	s.activity.end()
}

// Run is Up that then shows the managers' log and reloads on save.
// When ctx ends, it leaves the newest code running as Up would.
func (s *Session) Run(ctx context.Context) (err error) {
	// Watching starts before anything is read, so that no save falls between the two.
	if s.edits, err = watchEdits(ctx, s.Fleet, s.Watch); err != nil {
		return err
	}
	defer s.edits.close()
	if s.release, err = s.Prepare(ctx, s.edits.ignore); err != nil {
		return err
	}
	s.enter = listenForEnter(ctx, s.Input)
	err = s.serve(ctx)
	if leaveErr := s.leave(context.WithoutCancel(ctx)); leaveErr != nil {
		s.UI.Error(leaveErr)
	}
	return err
}

func (s *Session) serve(ctx context.Context) error {
	if err := s.Installed(ctx); err != nil {
		return err
	}
	s.edits.rendered(s.release.Sources)
	s.debugger.follow(s.release.Plan)
	// From here on a failure is something that a save can mend.
	_, err := s.redeploy(ctx, s.release.Binaries)
	if err == nil {
		err = s.firstSamples(ctx)
	} else {
		s.edits.pending.manifests = true
	}
	if s.show(ctx, err); ctx.Err() != nil {
		return ctx.Err()
	}

	missed := make(chan string, 16)
	defer s.showLogs(ctx, missed)()
	s.Started(ctx)
	s.debugger.announce()
	s.UI.Infof("Watching for edits. Ctrl-C leaves everything running.")
	return s.follow(ctx, missed)
}

// showLogs prints the managers' output, and sends to missed their complaints of missing kinds.
func (s *Session) showLogs(ctx context.Context, missed chan<- string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	for i, m := range s.members {
		following.Go(func() {
			defer func() { _ = s.printers[i].Close() }()
			if err := m.runner.Logs(ctx, io.MultiWriter(s.printers[i], &complaints{lines: missed}), true); ctx.Err() == nil {
				s.UI.Warnf("The log of %s has stopped: %v", m.title, err)
			}
		})
	}
	return func() {
		cancel()
		following.Wait()
	}
}

func (s *Session) follow(ctx context.Context, missed <-chan string) error {
	endRehearsal := s.rehearse(ctx)
	defer func() { endRehearsal() }()
	for ctx.Err() == nil {
		if s.edits.fresh {
			endRehearsal()
			s.show(ctx, s.reload(ctx))
			endRehearsal = s.rehearse(ctx)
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
		case lines := <-missed:
			s.Installer.SupplyKinds(ctx, s.release.Sources, lines, false)
		case <-s.exits.arrived:
			for i := range s.members {
				if reason := s.exits.take(i); reason != "" {
					s.exited(ctx, i, reason)
				}
			}
		case <-s.debugger.resumed():
			if s.samplesDue {
				s.show(ctx, s.firstSamples(ctx))
			}
		}
	}
	return ctx.Err()
}

// exited starts a manager again that has ended for want of a kind, and tells of any other end.
func (s *Session) exited(ctx context.Context, i int, reason string) {
	s.down[i] = true
	time.Sleep(logLag)
	_ = s.printers[i].Flush()
	log := s.recentLog(ctx, s.members[i])
	if !s.Installer.SupplyKinds(ctx, s.release.Sources, log, true) {
		s.UI.Error(s.offerRetry(failure.Hint(errors.New(reason), "save a fix, and it starts again")))
		s.Note(s.Gaps(log)...)
		return
	}
	err := s.blame(s.members[i], s.restart(ctx, i, s.release.Binaries[i]))
	if err == nil && s.samplesDue {
		err = s.firstSamples(ctx)
	}
	s.show(ctx, err)
}

func (s *Session) anyDown() bool { return slices.Contains(s.down, true) }

// firstSamples waits for the webhooks and applies the samples. A pause, an exit or a save ends the
// attempt, and the next one follows the resume or the reload.
func (s *Session) firstSamples(ctx context.Context) error {
	if s.exits.pending() {
		return nil
	}
	running, cancel := s.debugger.untilPaused(ctx)
	defer cancel()
	plan := s.release.Plan
	await := func(ctx context.Context) error { return s.Installer.AwaitWebhooks(ctx, plan) }
	if err := s.race(running, s.exits.arrived, func() bool { return true }, await); err != nil {
		return err
	}
	err := s.Installer.FirstSamples(ctx, plan)
	s.samplesDue = err != nil
	return err
}

// show reports a failure that the session outlives.
func (s *Session) show(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		err = s.offerRetry(err)
		s.UI.Error(err)
		s.activity.failed(err)
	}
}
