package workspace

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/cluster/existing"
	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/generate"
	"github.com/ctrldev/ctrldev/internal/logs/export"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/proc/hook"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/runner/pod"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// site is the project's cluster for a command that brings it up.
type site struct {
	*Workspace
	project     *project.Project
	had, choice state.Record
	cluster     Cluster
	seats       []seat
	// onTrial has the managers run where choice says, wherever the user usually wants them.
	onTrial   bool
	installer *install.Installer
	hooked    sync.Once
	hookErr   error
	once      term.Once
	// usersImage is true if a program is to run in an image that is not ctrldev's. All pods' are then compiled alike.
	usersImage bool
}

// open checks the settings, takes the lock and makes the two choices.
func (w *Workspace) open(ctx context.Context, command string, p *project.Project) (s *site, l *loop.Loop, release func(), err error) {
	if err := w.checkSettings(p); err != nil {
		return nil, nil, nil, err
	}
	unlock, err := w.Files.Lock(ctx, command)
	if err != nil {
		if loop.ReloadFailure(w.Files) != nil {
			err = failure.Hint(err, "its last reload has failed; `ctrldev status` says why, and how to go on")
		}
		return nil, nil, nil, err
	}
	had, err := w.repair(ctx)
	var choice state.Record
	if err == nil {
		choice, err = w.choose(ctx, had)
	}
	s = &site{Workspace: w, project: p, had: had, choice: choice, cluster: w.cluster(choice.Cluster)}
	undo := func() {}
	if err == nil {
		undo, err = s.join(ctx)
	}
	if err == nil {
		l, err = s.assemble(ctx, func(seat seat, image *pod.Image, opts manager.Options) loop.Runner {
			return w.runner(s.cluster, seat, image, opts)
		})
	}
	if err == nil {
		// The main manager may have a run of its own.
		err = w.checkExisting(s.choice)
	}
	if err != nil {
		undo()
		unlock()
		return nil, nil, nil, err
	}
	s.installer.Installed, s.installer.Redefining = s.record, w.warnOfRedefinition
	if visited, ok := s.cluster.(*existing.Cluster); ok {
		s.installer.Vet = s.vet(visited)
	}
	return s, l, func() { s.installer.Close(); undo(); unlock() }, nil
}

// assemble gives a loop its parts. Callers must close s.installer.
func (s *site) assemble(ctx context.Context, runner func(seat, *pod.Image, manager.Options) loop.Runner) (*loop.Loop, error) {
	rendered := s.survey(ctx)
	for i, m := range rendered.Managers {
		if s.onTrial && !m.NeedsNode {
			rendered.Managers[i].Run = ""
		}
	}
	seats, notes, err := seatManagers(rendered.Managers, s.choice.Cluster, s.choice.Run)
	if err != nil {
		return nil, err
	}
	s.note(notes...)
	s.seats, s.choice.Run = seats, seats[0].run
	runs := map[string]bool{}
	for _, seat := range seats {
		runs[seat.Name] = seat.run != manager.None && s.choice.Run != manager.None
	}

	generator := generate.New(s.project, s.Files.Home, s.UI)
	s.installer = install.New(ctx, install.Options{
		UI: s.UI, Files: s.Files, Project: s.project, Config: s.Config.Up, Finder: generator.KindFinder(), Note: s.note, Runs: runs,
		Simulated: s.choice.Cluster == cluster.Local, Fresh: s.had.Cluster != s.choice.Cluster, OnHost: s.onHost(),
	})
	if learner, ok := s.cluster.(kindLearner); ok {
		s.installer.KindsInstalled = learner.KindsInstalled
	}
	l := &loop.Loop{UI: s.UI, Files: s.Files, Cluster: s, Generator: generator, Compiler: new(build.Compiler), Installer: s.installer, Gaps: s.project.Gaps, Note: s.note}
	images, launched := s.images(rendered.Images)
	l.Images = launched
	for _, seat := range seats {
		if !runs[seat.Name] {
			continue
		}
		m := loop.Manager{Name: seat.Label(), Builder: s.builder(seat.Package, seat.run), Runner: func(opts manager.Options) loop.Runner {
			if opts.Name, opts.CoverDir = seat.Name, s.coverReport().Dir; seat.asItsImage() {
				opts.Mode = manager.Up
			}
			return runner(seat, images[seat.Image], opts)
		}}
		if seat.Foreign != nil {
			m.Builder, m.Adapter = s.foreignBuilder(seat), seat.foreignContainer
		}
		l.Managers = append(l.Managers, m)
	}
	return l, nil
}

func (s *site) note(notes ...string) { s.once.Say(s.UI.Notef, notes...) }

// beforeUp runs the hook once, whoever needs it first.
func (s *site) beforeUp(ctx context.Context) error {
	if s.Config.DryRun && !s.onTrial {
		return nil
	}
	s.hooked.Do(func() { s.hookErr = hook.Run(ctx, s.UI, s.Files, "before-up", s.Config.Hooks.BeforeUp) })
	return s.hookErr
}

func (s *site) Claim(ctx context.Context) error {
	s.note(s.project.Notes...)
	if err := s.beforeUp(ctx); err != nil {
		return err
	}
	if err := s.installer.VetDependencies(ctx); err != nil {
		return err
	}
	// Recorded before anything exists, so that `down` finds whatever an interruption leaves.
	if s.had.Cluster != s.choice.Cluster {
		if err := s.Files.SaveRecord(s.choice); err != nil {
			return err
		}
	}
	if !s.onTrial {
		if err := s.ensureCover(ctx); err != nil {
			return err
		}
	}
	return export.Conceal(s.Files, s.Config.EnvOfAll())
}

func (s *site) Boot(ctx context.Context) error {
	if s.choice.Cluster == cluster.Existing {
		return s.installer.Connect()
	}
	loader, loads := s.cluster.(imageLoader)
	if loads {
		loader.Expect(s.Config.Images...)
	}
	if err := s.cluster.Ensure(ctx); err != nil {
		return err
	}
	if err := s.ensureStandIns(ctx, s.cluster); err != nil {
		return err
	}
	if err := s.installer.Connect(); err != nil || len(s.Config.Images) == 0 {
		return err
	}
	if loads {
		return loader.LoadImages(ctx, s.Config.Images...)
	}
	s.UI.Debugf("pods are simulated on the local cluster, so these images are not loaded: %v", s.Config.Images)
	return nil
}

// Clear keeps to one copy of each manager when its place changes, and stops those that the project no longer has.
func (s *site) Clear(ctx context.Context) error {
	if s.had.Cluster != s.choice.Cluster {
		return nil
	}
	for _, old := range append(s.others(s.cluster), s.resume(s.cluster, s.had.Run, "")) {
		stays := func(seat seat) bool {
			return seat.Name == old.name && seat.run == old.run && s.choice.Run != manager.None
		}
		if old.Runner == nil || slices.ContainsFunc(s.seats, stays) {
			continue
		}
		step := s.UI.Step("Stopping %s of --run %s", manager.Title(old.name), old.run)
		if err := cmp.Or(s.installer.RemoveWebhooks(ctx), old.Stop(ctx)); err != nil {
			step.Close()
			return err
		}
		step.Done("Stopped %s of --run %s", manager.Title(old.name), old.run)
	}
	if s.had.Run == s.choice.Run {
		return nil
	}
	return s.Files.SaveRecord(s.choice)
}
