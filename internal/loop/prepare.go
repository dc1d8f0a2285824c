package loop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/failure"
)

// bootGrace is enough to find that a cluster runs already.
const bootGrace = time.Second

// Prepare does everything but start the managers. The code is generated and compiled while the cluster boots.
// generated is told of the files that the generators have changed.
func (f *Fleet) Prepare(ctx context.Context, generated func(files []string)) (release Release, err error) {
	if err := f.Cluster.Claim(ctx); err != nil {
		return release, err
	}
	err = f.whileBooting(ctx, func(ctx context.Context) (err error) {
		if release, err = f.generateAndBuild(ctx, generated); err == nil && len(f.members) > 0 {
			// The rest of the boot is mostly waiting.
			f.Installer.Anticipate(release.Sources)
		}
		return err
	})
	if err != nil {
		return release, err
	}
	if err := f.Cluster.Clear(ctx); err != nil {
		return release, err
	}

	step := f.UI.Step("Installing the manifests")
	defer step.Close()
	release, changes, err := f.install(ctx, release, release.Sources)
	if err == nil && !changes.Empty() {
		step.Done("Manifests: %s", changes)
	}
	return release, err
}

// Replicate is Prepare for a release that another fleet has made, on a cluster that is new.
func (f *Fleet) Replicate(ctx context.Context, release Release) (_ Release, err error) {
	if err := f.Cluster.Claim(ctx); err != nil {
		return release, err
	}
	f.Installer.Anticipate(release.Sources)
	if err := f.Cluster.Boot(ctx); err != nil {
		return release, err
	}
	release, _, err = f.install(ctx, release, release.Sources)
	return release, err
}

// whileBooting runs work beside the cluster's boot. A failed boot cancels the work, but failed work lets
// the boot finish: the mistake is soon mended, and the next run would have to start the cluster afresh.
func (l *Loop) whileBooting(ctx context.Context, work func(context.Context) error) error {
	workCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	booted := make(chan error, 1)
	go func() {
		err := l.Cluster.Boot(ctx)
		if booted <- err; err != nil {
			cancel()
		}
	}()

	err := work(workCtx)
	if err == nil || workCtx.Err() != nil {
		return cmp.Or(<-booted, err)
	}
	var bootErr error
	select {
	case bootErr = <-booted:
		if bootErr == nil {
			return err
		}
		l.UI.Error(err)
	case <-time.After(bootGrace):
		l.UI.Error(err)
		l.UI.Infof("The cluster goes on starting, so that the next run finds it ready. Ctrl-C abandons it.")
		bootErr = <-booted
	}
	return cmp.Or(bootErr, error(failure.Status(failure.ExitCode(err))))
}

// generateAndBuild renders the manifests beside the compile, which waits only for generated code.
func (f *Fleet) generateAndBuild(ctx context.Context, generated func(files []string)) (release Release, err error) {
	code, err := f.Generator.Code(ctx)
	if err != nil {
		return release, err
	}
	generated(code)
	group, ctx := errgroup.WithContext(ctx)
	rewritten := make(chan bool, 1)
	group.Go(func() error {
		manifests, err := f.Generator.Manifests(ctx)
		if rewritten <- len(manifests) > 0; err == nil {
			generated(manifests)
			release.Sources, err = f.Installer.Render(ctx)
		}
		return err
	})
	if len(f.members) > 0 {
		group.Go(func() (err error) {
			doing, done := "Preparing", "Prepared"
			if f.compiles() {
				doing, done = "Compiling", "Compiled"
			}
			step := f.UI.Step("%s %s", doing, f.titleOfAll())
			defer step.Close()
			// A script of the manifests may write code too, or files that the code embeds.
			if release.Binaries, err = f.compile(ctx, nil, nil); <-rewritten {
				release.Binaries, err = f.compile(ctx, nil, nil)
			}
			if err != nil {
				return err
			}
			step.Done("%s %s", done, f.titleOfAll())
			return f.prepareRunners(ctx, release.Binaries)
		})
	}
	err = group.Wait()
	return release, err
}

// targets returns those of the builders that are in Go and wanted, and the places of these.
func (f *Fleet) targets(ctx context.Context, wanted func(int) bool) (targets []build.Target, places []int, err error) {
	for i, builder := range f.builders {
		if builder, compiled := builder.(GoBuilder); compiled && wanted(i) {
			target, err := builder.Target(ctx)
			if err != nil {
				return nil, nil, err
			}
			targets, places = append(targets, target), append(places, i)
		}
	}
	return targets, places, nil
}

// compiles reports whether anything is in Go.
func (f *Fleet) compiles() bool {
	return slices.ContainsFunc(f.builders, func(builder Builder) bool {
		_, compiled := builder.(GoBuilder)
		return compiled
	})
}

// compile returns a binary for each builder: the one in last, unless there is none or it is outdated.
func (f *Fleet) compile(ctx context.Context, last []build.Binary, outdated sets.Set[int]) ([]build.Binary, error) {
	wanted := func(i int) bool { return last == nil || outdated.Has(i) }
	targets, places, err := f.targets(ctx, wanted)
	if err != nil {
		return nil, err
	}
	built, err := f.Compiler.Managers(ctx, targets)
	if err != nil {
		return nil, err
	}
	binaries := make([]build.Binary, len(f.builders))
	copy(binaries, last)
	for n, i := range places {
		binaries[i] = built[n]
	}
	for i, builder := range f.builders {
		if maker, makes := builder.(Maker); makes && wanted(i) {
			if binaries[i], err = maker.Make(ctx); err != nil {
				return nil, err
			}
		}
	}
	return binaries, nil
}

// stow gives the launched images their binaries.
func (f *Fleet) stow(binaries []build.Binary) {
	for i, program := range f.cargo {
		program.Put(binaries[len(f.members)+i])
	}
}

func (f *Fleet) prepareRunners(ctx context.Context, binaries []build.Binary) error {
	f.stow(binaries)
	return f.each(func(i int, m member) error {
		if runner, ok := m.runner.(Preparer); ok {
			return runner.Prepare(ctx, binaries[i])
		}
		return nil
	})
}

// install returns the release with these sources, or as it was if they cannot be installed.
func (f *Fleet) install(ctx context.Context, release Release, sources install.Sources) (Release, deploy.Changes, error) {
	var adapters []install.Adapter
	for _, m := range f.Managers {
		if m.Adapter != nil {
			adapters = append(adapters, m.Adapter(f.mode))
		}
	}
	for _, image := range f.Images {
		adapters = append(adapters, image)
	}
	for _, m := range f.members {
		adapters = append(adapters, m.runner)
	}
	plan, changes, err := f.Installer.Install(ctx, sources, f.mode, adapters)
	if err == nil {
		release.Sources, release.Plan = sources, plan
	}
	return release, changes, err
}
