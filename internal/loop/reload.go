package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// errExited ends a reload whose new manager has exited. The cause is told as that of any exit.
var errExited = errors.New("exited")

// reload does what the pending edits need, and no more. Work that fails stays pending for the next save or retry.
func (s *Session) reload(ctx context.Context) error {
	s.edits.fresh = false
	todo := s.edits.take()
	step := s.UI.Step("Reloading %s", s.edits.name(todo))
	defer step.Close()
	s.activity.reloading(s.edits.name(todo))

	var done []string
	err := s.perform(ctx, &todo, func(what string) { done = append(done, what) })
	step.Close()
	if errors.Is(err, errExited) || errors.Is(err, manager.ErrPostponed) {
		// Only the samples are left to do.
		s.edits.putBack(work{samples: todo.samples})
		s.activity.reloaded(s.edits.name(todo), nil, todo.since)
		s.UI.Warnf("%v", s.cutShort(todo, done, err))
		return nil
	} else if err != nil {
		s.edits.putBack(todo)
		return s.cutShort(todo, done, err)
	}
	s.activity.reloaded(s.edits.name(todo), done, todo.since)
	if len(done) > 0 {
		s.UI.Successf("%s: %s %s", s.edits.name(todo), strings.Join(done, ", "), s.UI.Elapsed(todo.since))
	} else {
		s.UI.Debugf("%s: nothing to do", s.edits.name(todo))
	}
	return nil
}

// cutShort says how far a reload got.
func (s *Session) cutShort(todo work, done []string, err error) error {
	if len(done) > 0 {
		return fmt.Errorf("%s: %s, but %w", s.edits.name(todo), strings.Join(done, ", "), err)
	}
	return fmt.Errorf("%s: %w", s.edits.name(todo), err)
}

func (s *Session) perform(ctx context.Context, todo *work, did func(string)) error {
	made, err := s.rebuild(ctx, todo, did)
	if err != nil {
		if s.anyDown() {
			return err
		}
		return failure.Hint(err, "the old manager keeps running until then")
	}

	cargo := made.binaries[len(s.members):]
	todo.manifests = todo.manifests || !slices.Equal(cargo, s.release.Binaries[len(s.members):])
	// New CRDs and roles go first, because the new code needs them.
	if todo.manifests {
		s.stow(made.binaries)
		if made.sources == nil {
			made.sources = new(install.Sources)
			if *made.sources, err = s.Installer.Render(ctx); err != nil {
				s.edits.failedToRender(*made.sources)
				return err
			}
		}
		s.edits.rendered(*made.sources)
		var changes deploy.Changes
		if s.release, changes, err = s.install(ctx, s.release, *made.sources); err != nil {
			return err
		}
		copy(s.release.Binaries[len(s.members):], cargo)
		s.debugger.follow(s.release.Plan)
		if !changes.Empty() {
			did(changes.String())
			todo.samples = true
		}
	}
	if err := s.replaceManagers(ctx, made.binaries, todo, did); err != nil {
		return err
	}
	todo.code, todo.manifests = nil, false
	return s.reloadSamples(ctx, todo, did)
}

func (s *Session) reloadSamples(ctx context.Context, todo *work, did func(string)) error {
	switch {
	case s.debugger.holds():
		// The webhooks cannot answer now.
		s.samplesDue = s.samplesDue || todo.samples
	case s.samplesDue:
		// If it is cut short, it is still due.
		s.show(ctx, s.firstSamples(ctx))
	case todo.samples:
		changes, err := s.Installer.Samples(ctx, s.release.Plan)
		if !changes.Empty() {
			did(changes.String())
		}
		return err
	}
	return nil
}

// rebuilt is what a reload has made, before anything is installed.
type rebuilt struct {
	// binaries are those that run already if there was nothing to compile.
	binaries []build.Binary
	// sources are there if they could be rendered beside the compile.
	sources *install.Sources
}

// rebuild generates and compiles. The compiler needs the generated code, but nothing needs the manifests until they are applied.
func (s *Session) rebuild(ctx context.Context, todo *work, did func(string)) (made rebuilt, err error) {
	var code, manifests []string
	if todo.generate {
		code, err = s.Generator.Code(ctx)
		s.edits.ignore(code)
		// Generated code may import a package that is new.
		s.edits.relist(ctx, code)
		todo.code = todo.code.Union(s.edits.inputs.readers(code...))
		if todo.manifests = todo.manifests || len(code) > 0; err != nil {
			return made, err
		}
	}
	var beside errgroup.Group
	surveyed, otherKinds := s.release.Sources, false
	beside.Go(func() (err error) {
		if todo.generate {
			manifests, err = s.Generator.Manifests(ctx)
		}
		if len(code)+len(manifests) == 0 && len(todo.code) > 0 {
			surveyed, otherKinds = s.Installer.Resurvey(ctx, surveyed)
		} else if len(code)+len(manifests) > 0 && err == nil {
			// A failure comes again, in its turn.
			if sources, err := s.Installer.Render(ctx); err == nil {
				made.sources = &sources
			}
		}
		return err
	})
	if made.binaries = s.release.Binaries; len(todo.code) > 0 {
		// A newer save of the code cancels it.
		err = s.race(ctx, nil, func() bool { return len(s.edits.pending.code) > 0 }, func(ctx context.Context) (err error) {
			made.binaries, err = s.compile(ctx, made.binaries, todo.code)
			return err
		})
	}
	err = cmp.Or(err, beside.Wait())
	s.release.Sources = surveyed
	s.edits.ignore(manifests)
	// A script of the manifests may write code too, or files that the code embeds.
	if late := s.edits.inputs.readers(manifests...); err == nil && len(late) > 0 {
		todo.code = todo.code.Union(late)
		made.binaries, err = s.compile(ctx, made.binaries, late)
	}
	if todo.manifests = todo.manifests || otherKinds || len(manifests) > 0; err != nil {
		return made, err
	}
	todo.generate = false
	if len(code)+len(manifests) > 0 {
		did("generated")
	}
	if !slices.Equal(made.binaries, s.release.Binaries) && s.compiles() {
		did("compiled")
	}
	return made, nil
}
