package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/cluster/local"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/hook"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/host"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/runner/pod"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// JanitorCommand is the subcommand of `ctrldev internal` that must call Janitor with its argument.
const JanitorCommand = "janitor"

// Throwaway is a local cluster with the manager on the host. It shares nothing with the project's own
// cluster, and lasts as long as the command that made it.
type Throwaway struct {
	Files   *state.Files
	Cluster *local.Cluster
	Manager Crew

	own     *state.Files
	site    *site
	fleet   *loop.Fleet
	release loop.Release
	exited  atomic.Bool
	remove  func() error
	server  string
	onExit  func(reason string)
	// earlier is its Predecessor, if it has one.
	earlier *Throwaway
}

// A project has at most one throwaway for each of these purposes, which name its directory.
const (
	forCheck = "throwaway"
	forTests = "e2e"
)

func throwawayLock(files *state.Files) string { return files.Dir + ".lock" }

func janitorOf(files *state.Files) proc.Daemon { return proc.Daemon(files.Path("janitor")) }

// claimThrowaway waits until no other command has the one for purpose, and returns its files, which are empty.
// The cluster that the caller makes in them goes on remove, even if ctx has ended, or else with this process.
func (w *Workspace) claimThrowaway(ctx context.Context, purpose string) (files *state.Files, remove func() error, err error) {
	files = w.Files.Aside(purpose)
	unlock, err := state.Lock(ctx, throwawayLock(files), func() { w.UI.Infof("Waiting for another command to finish with the throwaway cluster.") })
	if err != nil {
		return nil, nil, err
	}
	if err = sweepThrowaway(ctx, files, w.UI); err == nil {
		_, err = janitorOf(files).Launch(ctx, JanitorCommand, files.Dir)
	}
	if err != nil {
		unlock()
		return nil, nil, err
	}
	return files, func() error {
		defer unlock()
		return sweepThrowaway(context.WithoutCancel(ctx), files, w.UI)
	}, nil
}

// OnThrowawayKind calls use with a kind cluster that has nothing installed, and deletes it afterwards.
func (w *Workspace) OnThrowawayKind(ctx context.Context, use func(*state.Files, *kindcluster.Cluster) error) (err error) {
	files, remove, err := w.claimThrowaway(ctx, forTests)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, remove()) }()
	nodes := (&Workspace{Files: files, Config: w.Config, UI: w.UI}).cluster(cluster.Kind).(*kindcluster.Cluster)
	if err := nodes.Ensure(ctx); err != nil {
		return err
	}
	return use(files, nodes)
}

// NewThrowaway waits until no other command has one for this project. The manager will take server
// for the API server's URL, and onExit hears when it ends by itself. Callers must call Remove.
func (w *Workspace) NewThrowaway(ctx context.Context, p *project.Project, server string, onExit func(reason string)) (*Throwaway, error) {
	p.CacheDir = w.Files.Aside(forCheck).Path("rendered")
	return w.newThrowaway(ctx, p, server, onExit)
}

func (w *Workspace) newThrowaway(ctx context.Context, p *project.Project, server string, onExit func(reason string)) (*Throwaway, error) {
	if err := oneOf("webhooks", w.Config.Webhooks); err != nil {
		return nil, err
	} else if err := build.FindGo(); err != nil && p.Foreign == nil {
		return nil, err
	}
	files, remove, err := w.claimThrowaway(ctx, forCheck)
	if err != nil {
		return nil, err
	}

	pinned, _ := project.KubernetesVersion(files.Root)
	t := &Throwaway{Files: files, own: w.Files, remove: remove, server: server, onExit: onExit}
	t.Cluster = local.New(files, w.UI, w.Store, local.Options{K8s: cmp.Or(w.Config.K8s, pinned)})
	if err := t.assemble(ctx, &Workspace{Files: files, Config: w.Config, Store: w.Store, UI: w.UI, coverDir: w.coverDir}, p); err != nil {
		return nil, errors.Join(err, remove())
	}
	return t, nil
}

// assemble gives t the managers of a project. w has t's files.
func (t *Throwaway) assemble(ctx context.Context, w *Workspace, p *project.Project) error {
	t.site = &site{
		Workspace: w, project: p, choice: state.Record{Cluster: cluster.Local, Run: manager.Host}, cluster: t.Cluster, onTrial: true,
	}
	l, err := t.site.assemble(ctx, func(_ seat, _ *pod.Image, opts manager.Options) loop.Runner {
		opts.OnExit = func(reason string) {
			t.exited.Store(true)
			t.onExit(strings.TrimPrefix(opts.Name+": "+reason, ": "))
		}
		runner := host.New(w.Files, w.UI, t.Cluster.Host, host.Options{
			Options: opts, Root: w.Files.Root, Server: t.server, SparePorts: true, Simulated: true, Operands: w.Config.Operands,
		})
		t.Manager = append(t.Manager, runner)
		return runner
	})
	if err != nil {
		return err
	}
	t.fleet = l.Fleet(manager.Dev, false)
	return nil
}

// Prepare boots the cluster, compiles the manager and installs the manifests, which it returns.
func (t *Throwaway) Prepare(ctx context.Context) (_ *manifest.Plan, err error) {
	t.release, err = t.fleet.Prepare(ctx, func([]string) {})
	return t.release.Plan, err
}

// Start is Run that then applies the given samples.
func (t *Throwaway) Start(ctx context.Context, samples manifest.Set) error {
	if err := t.Run(ctx); err != nil {
		return err
	}
	return t.site.installer.SetScene(ctx, t.release.Plan, samples)
}

// Run starts the manager, and returns once its webhooks answer.
func (t *Throwaway) Run(ctx context.Context) error {
	if _, err := t.fleet.Converge(ctx, t.release); err != nil {
		return err
	} else if t.exited.Load() {
		return t.fleet.WithGaps(fmt.Errorf("the manager exited as it started\n%s", proc.Indent(t.Manager.LastOutput())))
	}
	if err := t.site.installer.AwaitWebhooks(ctx, t.release.Plan); err != nil {
		return err
	}
	t.fleet.CheckWatches(ctx, t.release)
	return nil
}

// Remove ends every process and deletes every file, even if ctx has ended.
func (t *Throwaway) Remove(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	for edition := t; edition != nil; edition = edition.earlier {
		edition.fleet.Close()
		edition.site.installer.Close()
	}
	err := t.remove()
	// What the hooks have started is shared with the project's own cluster, for as long as it has one.
	if own, recordErr := t.own.Record(); recordErr == nil && own.Cluster == "" {
		err = errors.Join(err, hook.Run(ctx, t.site.UI, t.Files, "after-down", t.site.Config.Hooks.AfterDown))
	}
	return err
}

// sweepThrowaway is for the holder of the lock.
func sweepThrowaway(ctx context.Context, files *state.Files, ui *term.UI) (err error) {
	if _, err := os.Stat(files.Dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if filepath.Base(filepath.Dir(files.Dir)) == forTests {
		err = kindcluster.New(files, ui, kindcluster.Options{}).Delete(ctx)
	} else {
		silent := &Workspace{Files: files, UI: term.Discard()}
		err = silent.removeCluster(ctx, local.New(files, silent.UI, nil, local.Options{}))
	}
	if err != nil {
		return err
	}
	if janitor, _ := janitorOf(files).Running(); janitor.PID != os.Getpid() {
		if err := janitor.Stop(ctx, 0); err != nil {
			return err
		}
	}
	return files.Remove()
}

// Janitor removes the throwaway in dir as soon as its command has let go of it, as one does that is killed.
func Janitor(ctx context.Context, home state.Home, dir string) error {
	files := &state.Files{Home: home, Name: filepath.Base(dir), Dir: dir}
	unlock, err := state.Lock(ctx, throwawayLock(files), nil)
	if err != nil {
		return err
	}
	defer unlock()
	return sweepThrowaway(ctx, files, term.Discard())
}

// SweepThrowaways removes those that have outlived both their command and their janitor, as in a reboot.
// Deleting one on kind needs its engine, so that is done only for project, unless project is nil.
func SweepThrowaways(ctx context.Context, home state.Home, project *state.Files, ui *term.UI) error {
	onKind := slices.DeleteFunc(home.Asides(forTests), func(files *state.Files) bool { return project != nil && files.Dir != project.Aside(forTests).Dir })
	// With a context that has ended, a lock is only tried.
	once, cancel := context.WithCancel(ctx)
	cancel()
	var failures []error
	for _, files := range append(home.Asides(forCheck), onKind...) {
		if unlock, err := state.Lock(once, throwawayLock(files), nil); err == nil {
			failures = append(failures, sweepThrowaway(ctx, files, ui))
			unlock()
		}
	}
	return errors.Join(failures...)
}
