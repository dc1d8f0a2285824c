// Package pod runs the manager in a pod. Skaffold builds its image and deploys its Deployment;
// under dev and debug, new binaries then go straight to a supervisor in the running container.
package pod

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Options say how the manager's image is made and run.
type Options struct {
	manager.Options
	// BaseImage takes the place of the files that ctrldev puts around the binary.
	BaseImage string
	// Dockerfile builds the whole image instead.
	Dockerfile string
	// BuildArgs returns the Dockerfile's.
	BuildArgs func(context.Context) map[string]string
	// SkaffoldConfig builds the whole image instead, as its artifact SkaffoldImage.
	SkaffoldConfig, SkaffoldImage string
	// HelpersRegistry has a published duct-tape image, to use in place of ctrldev's own.
	HelpersRegistry string
}

func (o Options) supervised() bool { return o.Mode != manager.Up }

// ownImage reports whether the project, not ctrldev, decides what is in the image.
func (o Options) ownImage() bool { return o.Dockerfile != "" || o.SkaffoldConfig != "" }

// Runner runs the manager in a pod of the project's kind cluster.
type Runner struct {
	project *state.Files
	ui      *term.UI
	cluster *kindcluster.Cluster
	opts    Options
	// connect waits for its first call, since a Runner is made before its cluster.
	connect func() (*kube.Client, error)

	images images
	// session is also read by the debugger's goroutine, which calls Stage.
	session atomic.Pointer[session]
}

// New returns the runner. It starts nothing.
func New(project *state.Files, ui *term.UI, cluster *kindcluster.Cluster, opts Options) *Runner {
	connect := sync.OnceValues(func() (*kube.Client, error) { return kube.Connect(project.Kubeconfig()) })
	return &Runner{project: project, ui: ui, cluster: cluster, opts: opts, connect: connect}
}

// platform is that of the nodes.
func (r *Runner) platform(ctx context.Context) (build.Platform, error) {
	arch, err := r.cluster.Arch(ctx)
	return build.Platform{OS: "linux", Arch: arch}, err
}

// Adapt puts the image that Prepare made into the plan.
func (r *Runner) Adapt(_ context.Context, plan *manifest.Plan) error {
	manifest.SetImage(plan, r.images.manager)
	return nil
}

// Run deploys the manager if its pod would differ, and waits until it is ready.
func (r *Runner) Run(ctx context.Context, plan *manifest.Plan, binary build.Binary) (changed bool, err error) {
	client, err := r.connect()
	if err != nil {
		return false, err
	}
	step := r.ui.Step("Starting the manager")
	defer step.Close()
	ref := manifest.Ref{Namespace: plan.Deployment.Namespace, Deployment: plan.Deployment.Name, Container: plan.Container}
	if changed, err = r.deploy(ctx, client, plan, ref, binary, step); err != nil {
		return changed, err
	}
	progress := func(detail string) { step.Update("%s", detail) }
	if !r.opts.supervised() {
		return changed, client.AwaitDeployment(ctx, ref.Namespace, ref.Deployment, progress)
	}

	current := r.session.Load()
	if current == nil {
		host, err := r.cluster.Host(ctx)
		if err != nil {
			return changed, err
		}
		current = &session{client: client, ref: ref, host: host, ui: r.ui, opts: r.opts.Options, binary: binary}
		current.start(ctx)
		r.session.Store(current)
	} else if current.needs(binary) {
		changed = true
		if err := current.swap(ctx, binary, false); err != nil && !errors.Is(err, manager.ErrPostponed) {
			return changed, err
		}
	}
	return changed, current.awaitReady(ctx, progress)
}

// Reload restarts the manager in its container with a new binary, under Dev.
func (r *Runner) Reload(ctx context.Context, binary build.Binary) error {
	return r.swap(ctx, binary, false)
}

// Stage puts a binary where Delve's next restart finds it, and frees the old manager's Leases.
func (r *Runner) Stage(ctx context.Context, binary build.Binary) error {
	return r.swap(ctx, binary, true)
}

func (r *Runner) swap(ctx context.Context, binary build.Binary, delveRestarts bool) error {
	current := r.session.Load()
	if current == nil {
		return errNoPod
	}
	return current.swap(ctx, binary, delveRestarts)
}

// DialDelve connects to Delve on the pod's loopback.
func (r *Runner) DialDelve(ctx context.Context) (net.Conn, error) {
	client, err := r.connect()
	if err != nil {
		return nil, err
	}
	record, err := r.record()
	if err != nil {
		return nil, err
	}
	pod, err := newestPod(ctx, client, record.Manager)
	if err != nil {
		return nil, err
	}
	return forward.DialPod(ctx, client.Config, pod.Namespace, pod.Name, delvePort)
}

// Close stops giving new pods the newest binary.
func (r *Runner) Close() {
	if current := r.session.Swap(nil); current != nil {
		current.close()
	}
}
