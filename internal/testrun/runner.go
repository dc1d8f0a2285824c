// Package testrun runs a project's tests with go test, on control planes from the pool, and reports on them.
package testrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/hook"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Options say which tests to run, and how.
type Options struct {
	config.Test
	// Project has the settings that decide which of other projects' CRDs the tests get.
	Project config.Operator
	// Dir is where the user is, with links resolved. Packages and GoFlags are relative to it.
	Dir string
	// Packages are patterns for the go command. None means the whole module.
	Packages []string
	GoFlags  []string
	// Tags are build tags for every package.
	Tags []string
	// Before are the commands of the before-test hook.
	Before []string
	// JSON has the Report written in place of the text.
	JSON bool
	// OnKind lends E2E a throwaway cluster for as long as use runs.
	OnKind func(ctx context.Context, use func(*state.Files, *kindcluster.Cluster) error) error
	// Port, UpdateIDE and DebugAll are for Debug.
	Port      int
	UpdateIDE bool
	DebugAll  bool
}

// Runner runs one command's tests.
type Runner struct {
	project *state.Files
	ui      *term.UI
	store   *envtest.Store
	pool    *pool.Pool
	opts    Options

	flags goFlags
	// ambient are the flags in GOFLAGS.
	ambient goFlags
	tags    []string
	shard   shard
	print   printer
}

// New checks opts, and returns a Runner that has touched nothing.
func New(p *state.Files, ui *term.UI, store *envtest.Store, opts Options) (*Runner, error) {
	r := &Runner{
		project: p, ui: ui, store: store, pool: pool.For(p), opts: opts,
		flags: parseGoFlags(opts.GoFlags), ambient: parseGoFlags(strings.Fields(os.Getenv("GOFLAGS"))),
	}
	r.tags = slices.Concat(opts.Tags, r.ambient.with(r.flags).tags())
	module, err := gosource.ReadProject(p.Root)
	if err != nil {
		return nil, err
	} else if !module.IsGo() {
		return nil, failure.Hint(failure.Usage("`ctrldev test` runs Go tests, and this project has no go.mod"),
			"`ctrldev check` tests a manager in any language; for tests of your own, run `ctrldev up --ready` and take KUBECONFIG from `ctrldev env`")
	}
	r.print = printer{out: ui.Out, colour: ui.OutColour, module: module.Path, matrix: len(opts.K8s) > 1}
	if opts.JSON || r.flags.has("json") {
		r.print.out, r.print.colour = ui.Err, ui.ErrColour
	}
	if r.shard, err = parseShard(opts.Shard); err != nil {
		return nil, err
	}
	switch {
	case opts.Shard != "" && (opts.Watch || opts.Debug):
		return nil, failure.Usage("--shard splits one run among several machines: it does not go with --watch or --debug")
	case opts.Debug && (opts.Watch || opts.E2E || len(opts.K8s) > 1 || opts.JSON):
		return nil, failure.Usage("--debug runs one package once: it does not go with --watch, --e2e, -o json or several versions")
	case opts.Watch && opts.E2E:
		return nil, failure.Usage("--watch does not go with --e2e, which creates a cluster for each run")
	case opts.JSON && r.flags.has("json"):
		return nil, failure.Usage("-o json and go test's -json would both write to the standard output")
	case opts.Cover != "" && r.flags.has("coverprofile"):
		return nil, failure.Usage("--cover and go test's -coverprofile do the same; give one")
	}
	return r, cmp.Or(pool.CheckControllers(opts.Controllers), checkSuites(opts.Suites))
}

// Run runs the tests. If any fails, it returns failure.ErrReported.
func (r *Runner) Run(ctx context.Context) error {
	if err := hook.Run(ctx, r.ui, r.project, "before-test", r.opts.Before); err != nil {
		return err
	}
	if r.opts.Watch {
		return r.watch(ctx)
	}
	plan, err := r.plan(ctx, r.patterns())
	if err != nil {
		return err
	}
	if r.opts.Debug {
		return r.debug(ctx, plan)
	}
	part := r.shard.of(plan)
	if r.opts.Shard != "" {
		r.ui.Infof("Shard %s has %d of %s.", r.opts.Shard, len(part.targets), plural(len(plan.targets), "package"))
	}
	return r.execute(ctx, part)
}

// Variables returns the NAME=value pairs that give a test process that ctrldev does not start the same
// control planes, and has one booted.
func (r *Runner) Variables(ctx context.Context) ([]string, error) {
	isolation, err := r.pool.Isolation()
	if err != nil {
		return nil, err
	}
	setup, err := r.setup(ctx, r.versions()[0])
	if err != nil {
		return nil, err
	}
	tree, err := gosource.Scan(ctx, r.project.Root, nil)
	if err != nil {
		return nil, err
	}
	crds, err := r.crdVariables(ctx, tree)
	if err != nil {
		return nil, err
	}
	// These can only set variables, and the user's shell may have this one true.
	return slices.Concat(setup.Variables(), isolation, crds, []string{"USE_EXISTING_CLUSTER=false"}), r.pool.Warm(ctx, setup)
}

func (r *Runner) patterns() []string {
	if len(r.opts.Packages) > 0 {
		return r.opts.Packages
	}
	// Both are absolute.
	root, _ := filepath.Rel(r.opts.Dir, r.project.Root)
	return []string{root + "/..."}
}

func (r *Runner) versions() []string {
	if len(r.opts.K8s) > 0 {
		return r.opts.K8s
	}
	version, _ := project.KubernetesVersion(r.project.Root)
	return []string{version}
}

func (r *Runner) setup(ctx context.Context, version string) (*pool.Setup, error) {
	assets, err := r.store.Use(ctx, version, pool.Programs(r.opts.Controllers)...)
	if err != nil {
		return nil, err
	}
	return r.pool.Prepare(ctx, pool.Options{Assets: assets, Controllers: r.opts.Controllers, Cold: r.opts.Cold})
}

// setups returns a Setup for each version. Without a suite that needs one it fetches nothing, and returns one nil.
func (r *Runner) setups(ctx context.Context, plan *plan) ([]*pool.Setup, error) {
	if !plan.has(project.EnvtestSuite) && !r.store.Explicit() {
		return []*pool.Setup{nil}, nil
	}
	if r.store.Explicit() && len(r.opts.K8s) > 1 {
		return nil, failure.Hint(failure.Usage("one directory of programs cannot serve several Kubernetes versions"),
			"unset %s and leave out --assets", envtest.AssetsVariable)
	}
	var setups []*pool.Setup
	for _, version := range r.versions() {
		setup, err := r.setup(ctx, version)
		if err != nil {
			return nil, err
		}
		if asked := strings.TrimPrefix(version, "v"); r.store.Explicit() && len(r.opts.K8s) > 0 && !strings.HasPrefix(setup.Version+".", asked+".") {
			r.ui.Warnf("testing on Kubernetes %s and not %s, because the programs in %s come first", setup.Version, version, setup.Assets)
		}
		if !slices.ContainsFunc(setups, func(other *pool.Setup) bool { return other != nil && other.Dir == setup.Dir }) {
			setups = append(setups, setup)
		}
	}
	return setups, nil
}

// execute runs a plan to its report.
func (r *Runner) execute(ctx context.Context, plan *plan) error {
	began := time.Now()
	e := &execution{Runner: r, manifests: plan.manifests, report: &Report{Packages: []*Package{}, LeftOut: append([]LeftOut{}, plan.leftOut...)}}
	if err := e.run(ctx, plan); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	report := e.report
	// A run that left out all of its tests has shown nothing.
	allLeftOut := len(plan.leftOut) > 0 && !slices.ContainsFunc(plan.targets, func(t target) bool { return t.kind != "" })
	// The suites that have specs may be in other shards.
	onlyEmpty := report.onlyEmptySuites() && r.shard.count < 2
	report.Passed, report.Seconds = !report.anyFailed() && !allLeftOut && !onlyEmpty, time.Since(began).Seconds()

	err := r.writeFiles(report, e.profile)
	if r.print.summary(report); r.opts.JSON {
		err = errors.Join(err, r.ui.JSON(report))
	}
	if err == nil && !report.Passed {
		return failure.ErrReported
	}
	return err
}

func (r *Runner) writeFiles(report *Report, profile []byte) error {
	if r.opts.JUnit != "" {
		text, err := junitOf(report, r.print.matrix)
		if err != nil {
			return err
		}
		if err := state.WriteResult("--junit", r.opts.JUnit, text); err != nil {
			return err
		}
	}
	if path := r.coverFile(); path != "" {
		return state.WriteResult("--cover", path, profile)
	}
	return nil
}

// coverFile also takes over go test's own flag, since each of several commands would replace that file.
func (r *Runner) coverFile() string {
	path := r.flags.value("coverprofile")
	if path == "" || filepath.IsAbs(path) {
		return cmp.Or(path, r.opts.Cover)
	}
	return filepath.Join(r.opts.Dir, path)
}

// goCommand leaves the user's settings, such as CGO_ENABLED, as plain go test would find them.
func (r *Runner) goCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := proc.Command(ctx, "go", args...)
	cmd.Dir = r.opts.Dir
	return cmd
}

func goError(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return cmp.Or(build.FindGo(), err)
	}
	return failure.Hint(err, "correct what the go command reports above")
}

// annotations is where GitHub Actions reads failures from, if this is a job of its.
func (r *Runner) annotations() io.Writer {
	if os.Getenv("GITHUB_ACTIONS") != "true" {
		return io.Discard
	}
	return r.print.out
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
