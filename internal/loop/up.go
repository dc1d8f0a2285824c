package loop

import (
	"cmp"
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/export"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/forward"
	"github.com/ctrldev/ctrldev/internal/generate"
	"github.com/ctrldev/ctrldev/internal/hook"
	"github.com/ctrldev/ctrldev/internal/manager"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// stack is a workspace while a command holds its lock and brings it up.
type stack struct {
	*Workspace
	project   *project.Project
	generator *generate.Generator
	opts      manager.Options

	had, choice state.Record
	cluster     Cluster
	runner      Runner
	deployer    *deploy.Deployer

	rendered, installed *project.Rendered
	dependencies        project.Dependencies
	plan                *manifest.Plan
	binary              build.Binary
	borrowing           borrowing
	// newKinds is true until the cluster has been told of a new CRD.
	newKinds bool
	// unrecorded is true of a cluster that nobody will ask for a trace.
	unrecorded bool
	once       term.Once
	// failsClosed is the plan's answer, for the debugger's goroutine.
	failsClosed atomic.Bool
}

// Up converges to a ready cluster, CRDs, manager and samples, which all keep running.
func (w *Workspace) Up(ctx context.Context, p *project.Project) error {
	s, unlock, err := w.open(ctx, "up", p, manager.Options{Mode: manager.Up})
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.prepare(ctx, func([]string) {}); err != nil {
		return err
	}
	if s.runner != nil {
		defer s.runner.Close()
		if err := s.start(ctx); err != nil {
			return err
		}
		if err := s.serveSamples(ctx); err != nil {
			return err
		}
	} else if err := s.announceKinds(ctx); err != nil {
		return err
	}
	_, err = w.forwards(ctx, s.choice)
	return err
}

// open checks the settings, takes the lock and makes the two choices. It changes nothing.
func (w *Workspace) open(ctx context.Context, command string, p *project.Project, opts manager.Options) (s *stack, unlock func(), err error) {
	if err := w.checkSettings(p); err != nil {
		return nil, nil, err
	}
	if unlock, err = w.Files.Lock(ctx, command); err != nil {
		if w.reloadFailure() != nil {
			err = failure.Hint(err, "its last reload has failed; `ctrldev status` says why, and how to go on")
		}
		return nil, nil, err
	}
	s = &stack{Workspace: w, project: p, generator: generate.New(p, w.Files.Home, w.UI), opts: opts}
	if s.had, err = w.repair(ctx); err == nil {
		s.choice, err = w.choose(ctx, s.had)
	}
	if err != nil {
		unlock()
		return nil, nil, err
	}
	s.cluster = w.cluster(s.choice.Cluster)
	s.runner = w.runner(s.choice.Run, s.cluster, p, opts)
	return s, unlock, nil
}

func (w *Workspace) checkSettings(p *project.Project) error {
	c := w.Config
	if c.BaseImage != "" && c.Dockerfile != "" || c.SkaffoldBuild && c.BaseImage+c.Dockerfile != "" {
		return failure.Usage("only one of --base-image, --dockerfile and --skaffold-build can be used")
	}
	if c.SkaffoldBuild && p.Skaffold == "" {
		return failure.Hint(failure.Usage("--skaffold-build needs a skaffold.yaml with an artifact for the manager"), "see `ctrldev inspect`")
	}
	err := cmp.Or(oneOf("cluster", c.Cluster), oneOf("run", c.Run), oneOf("webhooks", c.Webhooks), forward.Check(w.Files, c.Forward))
	if err != nil || c.Run == manager.None {
		return err
	}
	return build.FindGo()
}

// prepare does everything but start the manager. The code is generated and compiled while the cluster boots.
// generated is told of the files that the generators have changed.
func (s *stack) prepare(ctx context.Context, generated func(files []string)) error {
	s.note(s.project.Notes...)
	if err := hook.Run(ctx, s.UI, s.Files, "before-up", s.Config.Hooks.BeforeUp); err != nil {
		return err
	}
	if err := s.vetDependencies(ctx); err != nil {
		return err
	}
	// Recorded before anything exists, so that `down` finds whatever an interruption leaves.
	if s.had.Cluster != s.choice.Cluster {
		if err := s.Files.SaveRecord(s.choice); err != nil {
			return err
		}
	}
	if err := export.Conceal(s.Files, s.Config.Env); err != nil {
		return err
	}
	defer s.findKindsAhead(ctx)()
	if err := s.whileBooting(ctx, func(ctx context.Context) error { return s.generateAndBuild(ctx, generated) }); err != nil {
		return err
	}
	if err := s.stopOtherRunner(ctx); err != nil {
		return err
	}

	step := s.UI.Step("Installing the manifests")
	defer step.Close()
	changes, err := s.install(ctx)
	if err == nil && !changes.Empty() {
		step.Done("Manifests: %s", changes)
	}
	return err
}

// generateAndBuild renders the manifests beside the compile, which waits only for generated code.
func (s *stack) generateAndBuild(ctx context.Context, generated func(files []string)) error {
	code, err := s.generator.Code(ctx)
	if err != nil {
		return err
	}
	generated(code)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		manifests, err := s.generator.Manifests(ctx)
		if err != nil {
			return err
		}
		generated(manifests)
		return s.render(ctx)
	})
	group.Go(func() error { return s.build(ctx) })
	return group.Wait()
}

func (s *stack) build(ctx context.Context) error {
	if s.runner == nil {
		return nil
	}
	step := s.UI.Step("Compiling the manager")
	defer step.Close()
	binary, err := s.compile(ctx)
	if err != nil {
		return err
	}
	s.binary = binary
	step.Done("Compiled the manager")
	return s.runner.Prepare(ctx, binary)
}

func (s *stack) compile(ctx context.Context) (build.Binary, error) {
	platform, err := s.runner.Platform(ctx)
	if err != nil {
		return build.Binary{}, err
	}
	return build.Manager(ctx, build.Options{
		Root: s.project.Root, Package: s.project.Manager.Package, Tags: s.project.Manager.Tags, Ldflags: s.project.LinkerFlags(ctx),
		Platform: platform, Debug: s.opts.Mode == manager.Debug, OnHost: s.choice.Run == manager.Host, Dir: s.Files.Path("build"),
	})
}

func (s *stack) render(ctx context.Context) error {
	if err := s.readDependencies(ctx); err != nil {
		return err
	}
	rendered, err := s.project.Render(ctx)
	if err != nil {
		return err
	}
	s.rendered = rendered
	s.note(rendered.Notes...)
	return s.surveyKinds(ctx)
}

// stopOtherRunner keeps to one copy of the manager when --run changes.
func (s *stack) stopOtherRunner(ctx context.Context) error {
	if s.had.Run == s.choice.Run || s.had.Cluster != s.choice.Cluster {
		return nil
	}
	if other := s.Workspace.runner(s.had.Run, s.cluster, nil, manager.Options{}); other != nil {
		step := s.UI.Step("Stopping the manager of --run %s", s.had.Run)
		defer step.Close()
		if err := cmp.Or(s.deployer.RemoveWebhooks(ctx), other.Stop(ctx)); err != nil {
			return err
		}
		step.Done("Stopped the manager of --run %s", s.had.Run)
	}
	return s.Files.SaveRecord(s.choice)
}

// install applies what was last rendered, apart from the manager itself.
func (s *stack) install(ctx context.Context) (deploy.Changes, error) {
	plan, err := manifest.ForDev(s.rendered.Objects, s.rendered.Manager, manifest.DevOptions{
		Env: s.managerEnv(), Args: s.Config.Args, Webhooks: s.Config.Webhooks, LongTimeouts: s.opts.Mode == manager.Debug,
	})
	if err != nil {
		return deploy.Changes{}, err
	}
	s.note(plan.Notes...)
	s.failsClosed.Store(plan.FailsClosed())
	first, err := s.installPrerequisites(ctx)
	if err != nil {
		return first, err
	}
	// After the prerequisites, which may bring the same CRDs.
	if _, err := s.borrowKinds(ctx, s.borrowing.survey.Wanted()); err != nil {
		return first, err
	}
	apply := s.deployer.InstallAPIs
	if s.runner != nil {
		apply = s.deployer.Install
		if err := s.runner.Adapt(ctx, plan); err != nil {
			return first, err
		}
	}
	changes, err := apply(ctx, plan)
	changes.Applied = append(first.Applied, changes.Applied...)
	s.newKinds = s.newKinds || first.NewKinds || changes.NewKinds
	if err == nil {
		s.plan, s.installed = plan, s.rendered
		s.record(ctx)
	}
	return changes, err
}

func (s *stack) note(notes ...string) { s.once.Say(s.UI.Notef, notes...) }
