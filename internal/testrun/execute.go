package testrun

import (
	"bufio"
	"cmp"
	"context"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

//go:embed launcher/*.go
var launcherSource embed.FS

const (
	// suiteMemory is allowed for each package that runs at once: its linker, then its tests and their control plane.
	suiteMemory = 3 << 29
	// patience replaces envtest's 20 seconds for a start, which a busy machine exceeds.
	patience = "2m"
)

// execution is one run of a plan.
type execution struct {
	*Runner
	manifests string
	launcher  string
	report    *Report
	profile   []byte
}

// world is where some packages are tested: on one version's control planes, on a real cluster, or on neither.
type world struct {
	env []string
	// testEnv is for the test binaries, and not for the go command.
	testEnv []string
	// setup and session are nil without control planes.
	setup   *pool.Setup
	session *pool.Session
	// pending are the directories of the envtest packages that have not finished.
	pending []string
	// flags come before the user's.
	flags []string
}

func (e *execution) run(ctx context.Context, plan *plan) error {
	var setups []*pool.Setup
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		setups, err = e.setups(groupCtx, plan)
		return err
	})
	group.Go(func() error {
		source, err := fs.Sub(launcherSource, "launcher")
		if err == nil {
			e.launcher, err = build.Program(groupCtx, e.project.Home, "launcher", source, build.Host())
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}

	isCluster := func(t target) bool { return t.kind == project.ClusterSuite }
	targets := slices.DeleteFunc(slices.Clone(plan.targets), isCluster)
	for _, setup := range setups {
		if err := e.runOnPlanes(ctx, setup, targets); err != nil {
			return err
		}
		// The others do not depend on the version.
		targets = slices.DeleteFunc(targets, func(t target) bool { return t.kind != project.EnvtestSuite })
	}
	if !plan.has(project.ClusterSuite) {
		return nil
	}
	targets = slices.DeleteFunc(slices.Clone(plan.targets), func(t target) bool { return !isCluster(t) })
	for i, t := range targets {
		if t.mixed {
			// Its envtest tests still boot a control plane of their own.
			targets[i].env = append([]string{"KUBEBUILDER_ASSETS=" + setups[0].Assets, "USE_EXISTING_CLUSTER="}, t.env...)
		}
	}
	return e.opts.OnKind(ctx, func(files *state.Files, cluster *kindcluster.Cluster) error {
		return e.runOnKind(ctx, files, cluster, targets)
	})
}

func (e *execution) runOnPlanes(ctx context.Context, setup *pool.Setup, targets []target) error {
	w, err := e.openWorld(ctx, setup, targets)
	if err != nil {
		return err
	}
	defer w.close()
	return e.runIn(ctx, w, targets)
}

// openWorld has the planes of targets start to boot. setup may be nil.
func (r *Runner) openWorld(ctx context.Context, setup *pool.Setup, targets []target) (*world, error) {
	isolation, err := r.pool.Isolation()
	if err != nil {
		return nil, err
	}
	granted := machine.Granted()
	w := &world{setup: setup, env: append(baseEnv(), isolation...)}
	if parallel := max(1, int(granted.Memory/suiteMemory)); parallel < granted.CPUs && !r.ambient.has("p") {
		w.flags = []string{"-p=" + strconv.Itoa(parallel)}
	}
	if w.testEnv, err = r.hideKubeconfig(ctx, filepath.Join(r.project.Home.Cache, "homes", r.project.Name), ""); err != nil {
		return nil, err
	}
	if setup == nil {
		return w, nil
	}
	if w.session, err = r.pool.Open(ctx, r.ui, setup.Cold); err != nil {
		return nil, err
	}
	w.env = slices.Concat([]string{"KUBEBUILDER_CONTROLPLANE_START_TIMEOUT=" + patience}, w.env, setup.Variables(), w.session.Variables())
	for _, batch := range batches(targets) {
		for _, t := range batch {
			if t.kind == project.EnvtestSuite {
				w.pending = append(w.pending, t.dir)
			}
		}
	}
	if _, err := w.session.Expect(setup, w.env, w.pending); err != nil {
		w.close()
		return nil, fmt.Errorf("asking the pool for control planes: %w", err)
	}
	return w, nil
}

func (w *world) close() {
	if w.session != nil {
		w.session.Close()
	}
}

// finish tells the pool that the package in dir needs no more planes, and returns those that it had.
func (w *world) finish(dir string) []pool.Start {
	if w.session == nil {
		return nil
	}
	w.pending = slices.DeleteFunc(w.pending, func(other string) bool { return other == dir })
	// If the pool has gone, the shims boot cold and there is nothing to tell.
	starts, _ := w.session.Expect(w.setup, w.env, w.pending)
	return slices.DeleteFunc(starts, func(start pool.Start) bool { return start.Package != dir })
}

// baseEnv is the user's environment without what leads a client or envtest to a cluster.
func baseEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER", "KIND_CLUSTER", "USE_EXISTING_CLUSTER"}, name) ||
			strings.HasPrefix(name, "CTRLDEV_TEST_")
	})
}

// batches groups the targets that one go test command can run.
func batches(targets []target) (groups [][]target) {
	for _, t := range targets {
		i := slices.IndexFunc(groups, func(group []target) bool {
			first := group[0]
			return slices.Equal(first.tags, t.tags) && slices.Equal(first.env, t.env) && slices.Equal(first.flags.words(), t.flags.words())
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], t)
	}
	return groups
}

func (e *execution) runIn(ctx context.Context, w *world, targets []target) error {
	if len(targets) == 0 {
		return nil
	}
	on := ""
	if w.setup != nil {
		on = " on Kubernetes " + w.setup.Version
	}
	step := e.ui.Step("Testing %s%s", plural(len(targets), "package"), on)
	defer step.Close()
	done := 0
	for _, batch := range batches(targets) {
		err := e.goTest(ctx, w, batch, func() {
			done++
			step.Progress(int64(done), int64(len(targets)))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// goTest runs one go test command, and reports each package as it finishes.
func (e *execution) goTest(ctx context.Context, w *world, batch []target, progress func()) error {
	flags := e.ambient.with(batch[0].flags)
	echo := flags.has("v", "bench", "list", "fuzz") && !e.flags.has("json")
	failed := false
	c := newCollector(batch, flags.filters(), nil)
	c.finished = func(pkg *Package) {
		// After Ctrl-C, go test reports whatever was running as failed.
		if ctx.Err() == nil {
			failed = failed || pkg.Outcome == Failed
			e.record(w, c.targets[pkg.Name], pkg, echo)
			progress()
		}
	}
	if echo {
		c.echo = func(line string) { e.print.printf("%s", line) }
	}

	var profile string
	if e.coverFile() != "" {
		file, err := os.CreateTemp("", "ctrldev-cover-")
		if err != nil {
			return err
		}
		profile = file.Name()
		defer func() { _, _ = file.Close(), os.Remove(profile) }()
	}
	cmd, err := e.testCommand(ctx, w, batch, profile)
	if err != nil {
		return err
	}
	e.ui.Debugf("%s", strings.Join(cmd.Args, " "))
	var stderr proc.Tail
	events, sink := io.Pipe()
	cmd.Stdout, cmd.Stderr = sink, &stderr
	if err := cmd.Start(); err != nil {
		return goError(err)
	}
	exited := make(chan error, 1)
	go func() {
		exited <- cmd.Wait()
		_ = sink.Close()
	}()
	for lines := bufio.NewReader(events); ; {
		line, err := lines.ReadBytes('\n')
		if e.flags.has("json") {
			_, _ = e.ui.Out.Write(line)
		}
		if c.read(line); err != nil {
			break
		}
	}
	c.abandon()

	stray := strings.TrimSpace(c.stray.String() + stderr.String())
	switch err := <-exited; {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && !failed:
		for _, output := range c.builds {
			stray += "\n" + output
		}
		return goError(&proc.Error{Command: "go test", Output: strings.TrimSpace(stray), Err: err})
	case stray != "":
		e.ui.Infof("%s", stray)
	}
	if text, err := os.ReadFile(profile); err == nil {
		e.profile = appendProfile(e.profile, text)
	}
	return nil
}

// record adds a finished package to the report, and shows it.
func (e *execution) record(w *world, t target, pkg *Package, echoed bool) {
	pkg.ControlPlanes = w.finish(pkg.dir)
	if w.setup != nil && (t.kind == project.EnvtestSuite || len(pkg.ControlPlanes) > 0) {
		pkg.Kubernetes = w.setup.Version
	}
	if t.kind == "" && pkg.Outcome != Failed && len(pkg.Tests) == 0 {
		return
	}
	e.report.Packages = append(e.report.Packages, pkg)
	explain(e.ui, e.print.short(pkg.Name), pkg.ControlPlanes)
	if t.kind == project.EnvtestSuite && !pkg.Cached && len(pkg.ControlPlanes) == 0 && len(pkg.Tests) > 0 {
		e.ui.Debugf("%s: no control plane came from ctrldev: the suite started none, or names or downloads its own programs", e.print.short(pkg.Name))
	}
	e.print.pkg(pkg, echoed)
	if pkg.Outcome == Failed {
		workspace, _ := filepath.EvalSymlinks(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), e.project.Root))
		annotate(e.annotations(), pkg, e.opts.Dir, workspace)
	}
}

// explain says under -v how each control plane was started.
func explain(ui *term.UI, name string, starts []pool.Start) {
	for _, start := range starts {
		switch {
		case !start.Warm:
			ui.Debugf("%s: cold control plane: %s", name, start.Reason)
		case start.Waited:
			ui.Debugf("%s: warm control plane, after waiting for it to boot", name)
		default:
			ui.Debugf("%s: warm control plane", name)
		}
	}
}
