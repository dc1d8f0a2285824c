package workspace

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/loop/watch"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/web"
)

// Up converges to a ready cluster, CRDs, manager and samples, which all keep running.
func (w *Workspace) Up(ctx context.Context, p *project.Project) error {
	s, l, release, err := w.open(ctx, "up", p)
	if err != nil {
		return err
	}
	defer release()
	if err := l.Up(ctx); err != nil {
		return err
	}
	_, err = s.openPorts(ctx)
	return err
}

// Dev is Up that then shows the manager's log and reloads on save, under Delve if mode is manager.Debug.
// When ctx ends, it leaves the newest code running as Up would. A line of input retries what has failed.
func (w *Workspace) Dev(ctx context.Context, p *project.Project, mode manager.Mode, input io.Reader) (err error) {
	a := loop.Attendance{Command: "dev", Input: input, Watch: func(set watch.Set) (loop.Watcher, error) { return watch.New(set) }}
	if mode == manager.Debug {
		a.Command, a.Debug = "debug", &w.Config.Debug
	}
	if w.Config.Run == manager.None {
		return failure.Usage("`ctrldev %s` needs a manager to run, so --run cannot be none", a.Command)
	}
	// Before the manager's place is settled, which may fail for a reason that matters less.
	if err := checkDebuggable(project.Manager{Foreign: p.Foreign}); err != nil && mode == manager.Debug && w.Config.Manager == "" {
		return err
	}
	if a.Log, err = w.printers(); err != nil {
		return err
	}
	s, l, release, err := w.open(ctx, a.Command, p)
	if err != nil {
		return err
	}
	defer release()

	if len(l.Managers) == 0 {
		return failure.Usage("`ctrldev %s` needs a manager to run, so the main one's run cannot be none", a.Command)
	}
	if mode == manager.Debug {
		var labels []string
		for _, m := range l.Managers {
			labels = append(labels, m.Name)
		}
		if l.Debugged, err = pick(w.Config.Manager, labels); err != nil {
			return err
		}
		debugged := slices.IndexFunc(s.seats, func(seat seat) bool { return seat.Label() == labels[l.Debugged] })
		if err := checkDebuggable(s.seats[debugged].Manager); err != nil {
			return err
		}
	}

	var page *web.Server
	var forwards []forward.Forward
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.Installed = func(ctx context.Context) (err error) {
		if forwards, err = s.openPorts(ctx); err == nil {
			since := time.Now()
			watching.Go(func() { w.warnOfTroubles(ctx, since) })
		}
		return err
	}
	a.Started = func(ctx context.Context) {
		watching.Go(func() { w.announceSamples(ctx) })
		PrintForwards(w.UI, forwards)
		PrintPage(w.UI, page)
	}

	session, err := l.Attend(ctx, a)
	if err != nil {
		return err
	}
	defer session.Close()
	// After the debugger, whose port the page could otherwise be given as a free one.
	if page, err = w.Page(ctx); err != nil {
		return err
	}
	defer page.Close()
	err = session.Run(ctx)
	if coverErr := w.FlushCover(context.WithoutCancel(ctx)); coverErr != nil {
		w.UI.Warnf("%v", coverErr)
	}
	return err
}
