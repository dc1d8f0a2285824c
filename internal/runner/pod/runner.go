// Package pod runs the manager in a pod. Skaffold builds its image and deploys its Deployment;
// under dev and debug, new binaries then go straight to a supervisor in the running container.
package pod

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Options say how the manager is run.
type Options struct {
	manager.Options
	// Image holds the manager's program, which is made from Package. A runner that will start nothing needs neither.
	Image   *Image
	Package string
	// Interpreter, if set, is a command of the image. The binary is then a tar archive of the files that it reads.
	Interpreter []string
	// HelpersRegistry has a published duct-tape image, to use in place of ctrldev's own.
	HelpersRegistry string
}

func (o Options) supervised() bool { return o.Mode != manager.Up }

// Runner runs the manager in a pod of the project's cluster.
type Runner struct {
	project *state.Files
	ui      *term.UI
	cluster Nodes
	opts    Options
	// connect waits for its first call, since a Runner is made before its cluster.
	connect func() (*kube.Client, error)

	supervisor, debugHelper helperImage
	// key is loaded with the helpers.
	key agent.Key
	// absent is true while the manifests have no such manager.
	absent bool
	// sessions are also read by the debugger's goroutine, which calls Stage.
	sessions atomic.Pointer[sessions]
}

// New returns the runner. It starts nothing.
func New(project *state.Files, ui *term.UI, cluster Nodes, opts Options) *Runner {
	connect := sync.OnceValues(func() (*kube.Client, error) { return kube.Connect(project.Kubeconfig()) })
	return &Runner{project: project, ui: ui, cluster: cluster, opts: opts, connect: connect}
}

// Adapt puts the manager's image into the plan. The first manager of a pod deploys it, so any other also gets ready for that here.
func (r *Runner) Adapt(ctx context.Context, plan *manifest.Plan) error {
	w := plan.Workload(r.opts.Name)
	last, err := r.record()
	if err != nil {
		return err
	}
	// Its old workload goes before the plan is applied, which may give it to another manager or to none, or have a webhook that keeps its pod.
	if r.absent = w == nil; r.absent || last.Manager.Workload != "" && !last.Manager.Equal(w.Ref()) {
		if err := r.Stop(ctx); err != nil || r.absent {
			return err
		}
	}
	ref, err := r.opts.Image.replace(ctx, plan, w.Manager().Image)
	if w.SetImage(ref); err != nil {
		return err
	} else if w.Place() == 0 {
		return r.addTapSecret(ctx, w)
	}
	step := r.ui.Step("Preparing %s", r.opts.Name)
	defer step.Close()
	if err := fitCommand(w, r.opts); err != nil {
		return err
	}
	return r.equip(ctx, w, step)
}

// Run deploys the manager if its pod would differ, and waits until it is ready.
func (r *Runner) Run(ctx context.Context, plan *manifest.Plan, binary build.Binary) (changed bool, err error) {
	w := plan.Workload(r.opts.Name)
	if w == nil {
		return false, nil
	}
	client, err := r.connect()
	if err != nil {
		return false, err
	}
	step := r.ui.Step("Starting %s", manager.Title(r.opts.Name))
	defer step.Close()
	if w.Place() == 0 {
		changed, err = r.deploy(ctx, client, w, step)
	} else {
		// The first manager of the pod deploys it, and waits for it.
		err = r.save(r.recordOf(w))
	}
	if err == nil && r.opts.supervised() {
		var swapped bool
		swapped, err = r.attend(ctx, client, w, binary)
		changed = changed || swapped
	}
	progress := func(detail string) { step.Update("%s", detail) }
	switch {
	case err != nil || w.Place() > 0:
		return changed, err
	case r.opts.supervised():
		return changed, r.sessions.Load().awaitReady(ctx, progress)
	default:
		return changed, client.AwaitManager(ctx, w.Ref(), progress)
	}
}

// attend sees to it that the manager's pods run the binary, and reports whether they ran another.
func (r *Runner) attend(ctx context.Context, client *kube.Client, w *manifest.Workload, binary build.Binary) (swapped bool, err error) {
	if current := r.sessions.Load(); current != nil {
		if !current.need(binary) {
			return false, nil
		} else if err := current.swap(ctx, binary, false); !errors.Is(err, manager.ErrPostponed) {
			return true, err
		}
		return true, nil
	}
	host, err := hostOf(ctx, r.cluster)
	if err != nil {
		return false, err
	}
	nodes := []string{""}
	if w.Ref().Kind == manifest.KindDaemonSet {
		if nodes, err = nodeNames(ctx, client); err != nil {
			return false, err
		}
	}
	var all sessions
	for _, node := range nodes {
		s := &session{client: client, deployed: r.recordOf(w), node: node, host: host, key: r.key, ui: r.ui, opts: r.opts.Options, binary: binary}
		s.start(ctx)
		all = append(all, s)
	}
	r.sessions.Store(&all)
	return false, nil
}

// Reload restarts the manager in its container with a new binary, under Dev.
func (r *Runner) Reload(ctx context.Context, binary build.Binary) error {
	if r.absent {
		return nil
	}
	return r.swap(ctx, binary, false)
}

// Stage puts a binary where Delve's next restart finds it, and frees the old manager's Leases.
func (r *Runner) Stage(ctx context.Context, binary build.Binary) error {
	return r.swap(ctx, binary, true)
}

func (r *Runner) swap(ctx context.Context, binary build.Binary, delveRestarts bool) error {
	current := r.sessions.Load()
	if current == nil {
		return errNoPod
	}
	return current.swap(ctx, binary, delveRestarts)
}

// DialDelve connects to Delve, through the supervisor.
func (r *Runner) DialDelve(ctx context.Context) (net.Conn, error) {
	client, err := r.connect()
	if err != nil {
		return nil, err
	}
	record, err := r.record()
	if err != nil {
		return nil, err
	}
	pod, err := managerPod(ctx, client, record.Manager, "")
	if err != nil {
		return nil, err
	}
	return dialAgent(client.Config, r.key, pod, supervisorPort(record.Place)).Open(ctx, "/delve")
}

// Close stops giving new pods the newest binary.
func (r *Runner) Close() {
	if current := r.sessions.Swap(nil); current != nil {
		current.close()
	}
}
