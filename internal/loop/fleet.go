package loop

import (
	"context"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// Fleet is the project's managers in one mode. Its steps keep nothing: each takes a Release, or returns one.
type Fleet struct {
	*Loop
	mode    manager.Mode
	members []member
	exits   *exits
}

type member struct {
	name    string
	builder Builder
	runner  Runner
}

// Release is what is installed, with a binary for each manager.
type Release struct {
	Sources  install.Sources
	Plan     *manifest.Plan
	Binaries []build.Binary
}

// Fleet starts nothing. wait holds a manager under Debug until a client attaches. Callers must call Close.
func (l *Loop) Fleet(mode manager.Mode, wait bool) *Fleet {
	f := &Fleet{Loop: l, mode: mode, exits: newExits()}
	for i, m := range l.Managers {
		onExit := func(reason string) { f.exits.report(i, "the manager has exited: "+reason) }
		f.members = append(f.members, member{m.Name, m.Builder(mode), m.Runner(manager.Options{Mode: mode, Wait: wait, OnExit: onExit})})
	}
	return f
}

// Close leaves the managers running.
func (f *Fleet) Close() {
	for _, m := range f.members {
		m.runner.Close()
	}
}

// Up converges to a ready cluster, CRDs, managers and samples, which all keep running.
func (l *Loop) Up(ctx context.Context) error {
	f := l.Fleet(manager.Up, false)
	defer f.Close()
	release, err := f.Prepare(ctx, func([]string) {})
	if err != nil {
		return err
	}
	if len(f.members) == 0 {
		return l.Installer.AnnounceKinds(ctx)
	}
	if err := f.start(ctx, release); err != nil {
		return err
	}
	return l.Installer.FirstSamples(ctx, release.Plan)
}

// recentLog returns what a manager that has just started, or exited, has written.
func (f *Fleet) recentLog(ctx context.Context, m member) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var log strings.Builder
	if err := m.runner.Logs(ctx, &log, false); err != nil {
		f.UI.Debugf("Reading the log of %s: %v", m.name, err)
	}
	return log.String()
}
