package loop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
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
	// builders are those of the members, and then those of cargo.
	builders []Builder
	cargo    []Cargo
	exits    *exits
}

type member struct {
	// title is what messages call it.
	title  string
	name   string
	runner Runner
}

// Release is what is installed, with a binary for each builder.
type Release struct {
	Sources  install.Sources
	Plan     *manifest.Plan
	Binaries []build.Binary
}

// Fleet starts nothing. wait holds a manager under Debug until a client attaches. Callers must call Close.
func (l *Loop) Fleet(mode manager.Mode, wait bool) *Fleet {
	f := &Fleet{Loop: l, mode: mode, exits: newExits()}
	for i, m := range l.Managers {
		title := "the manager"
		if l.several() {
			title += " " + m.Name
		}
		opts := manager.Options{Mode: mode, Wait: wait, OnExit: func(reason string) { f.exits.report(i, title+" has exited: "+reason) }}
		if mode == manager.Debug && i != f.Debugged {
			opts.Mode, opts.Wait = manager.Dev, false
		}
		f.members = append(f.members, member{title, m.Name, m.Runner(opts)})
		f.builders = append(f.builders, m.Builder(mode))
	}
	for _, image := range l.Images {
		for _, program := range image.Programs {
			f.cargo, f.builders = append(f.cargo, program), append(f.builders, program.Builder(mode))
		}
	}
	return f
}

func (l *Loop) several() bool { return len(l.Managers) > 1 }

// titleOfAll is what messages call the managers together.
func (l *Loop) titleOfAll() string {
	if l.several() {
		return "the managers"
	}
	return "the manager"
}

// naming adds to a text the managers that it is about, if there are others.
func (f *Fleet) naming(text string, members []int) string {
	if !f.several() {
		return text
	}
	var names []string
	for _, i := range members {
		names = append(names, f.members[i].name)
	}
	return text + " " + strings.Join(names, " and ")
}

// blame says which of several managers an error is from.
func (f *Fleet) blame(m member, err error) error {
	if err == nil || !f.several() {
		return err
	}
	return fmt.Errorf("%s: %w", m.name, err)
}

// each does something for all members side by side. A failure stops none of the others.
func (f *Fleet) each(do func(i int, m member) error) error {
	failures := make([]error, len(f.members))
	var all sync.WaitGroup
	for i, m := range f.members {
		all.Go(func() { failures[i] = f.blame(m, do(i, m)) })
	}
	all.Wait()
	return errors.Join(failures...)
}

// where returns the members of which something is true.
func where(truths []bool) (members []int) {
	for i, truth := range truths {
		if truth {
			members = append(members, i)
		}
	}
	return members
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
