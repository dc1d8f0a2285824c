// Package local runs a Kubernetes control plane as processes of the user's, with kwok as its node.
//
// Commands start one supervisor in the background and talk to it through files: they write the record
// that it reads, and it records each server's process, output and last failure.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	loopback = "127.0.0.1"
	// supervisorGrace is how long the supervisor has to end its servers before they are swept.
	supervisorGrace = 3 * time.Second
	// controllersPatience is how long a running controller manager has to show that it works, before it is restarted.
	controllersPatience = 10 * time.Second
)

// Options describe a cluster that is yet to be created.
type Options struct {
	// K8s selects the Kubernetes version.
	K8s string
}

// Cluster is one project's local cluster. Callers that change it hold the project's lock.
type Cluster struct {
	project *state.Files
	ui      *term.UI
	store   *envtest.Store
	opts    Options
	dir     directory
}

// New returns the project's local cluster, in whatever state it is.
func New(project *state.Files, ui *term.UI, store *envtest.Store, opts Options) *Cluster {
	return &Cluster{project: project, ui: ui, store: store, opts: opts, dir: directoryOf(project)}
}

// KindsInstalled waits until the controllers are at work. The garbage collector looks for new kinds only
// when it starts and every 30 seconds after that, so a new one restarts the controller manager.
func (c *Cluster) KindsInstalled(ctx context.Context, added bool) error {
	old, running := c.dir.server(controllerManager).Running()
	if running && !added && c.dir.collecting() {
		return nil
	}
	step := c.ui.Step("Starting the cluster's controllers")
	defer step.Close()
	// One that is starting will find every kind. One whose log has lost its first lines never seems to have started.
	started := func(context.Context) (bool, error) { return c.dir.collecting(), nil }
	if running && !added && wait.PollUntilContextTimeout(ctx, pollInterval, controllersPatience, false, started) == nil {
		return c.awaitDefaultAccount(ctx)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.restartControllers(); err != nil {
		return err
	}
	err := c.await(ctx, controllerManager, func(context.Context) error {
		if current, ok := c.dir.server(controllerManager).Running(); !ok || current == old || !c.dir.collecting() {
			return errors.New("the garbage collector has not started")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.awaitDefaultAccount(ctx)
}

func (c *Cluster) restartControllers() error {
	process, ok := c.dir.server(supervisor).Running()
	if !ok {
		return c.dir.explain(supervisor)
	}
	if err := c.dir.forgetFailure(controllerManager); err != nil {
		return err
	}
	return syscall.Kill(process.PID, newKindsSignal)
}

// awaitDefaultAccount waits for the ServiceAccount without which pods are refused. It does not insist,
// because a webhook of the user's may stand in the way.
func (c *Cluster) awaitDefaultAccount(ctx context.Context) error {
	r, err := c.dir.record()
	if err != nil {
		return err
	}
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, 5*time.Second, true, c.dir.answers(r, "/api/v1/namespaces/default/serviceaccounts/default"))
	return ctx.Err()
}

// Host returns loopback, which the API server shares with the manager.
func (c *Cluster) Host(context.Context) (cluster.Host, error) {
	return cluster.Host{Address: loopback, Listen: loopback}, nil
}

// Processes returns the servers that run now.
func (c *Cluster) Processes() []proc.ID {
	var running []proc.ID
	for _, name := range servers() {
		if id, ok := c.dir.server(name).Running(); ok {
			running = append(running, id)
		}
	}
	return running
}

// Delete ends every process of the cluster and removes its objects.
func (c *Cluster) Delete(ctx context.Context) error {
	if err := c.stop(ctx); err != nil {
		return err
	}
	// All goes in one step, so that an interrupted removal is not taken for a cluster to resume.
	doomed := string(c.dir) + ".removed"
	if err := os.RemoveAll(doomed); err != nil {
		return err
	}
	if err := os.Rename(string(c.dir), doomed); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(remove(c.project.Kubeconfig()), os.RemoveAll(doomed))
}

// stop ends the supervisor and any server that has outlived one. etcd syncs each write, so nothing needs time.
func (c *Cluster) stop(ctx context.Context) error {
	errs := []error{
		c.dir.server(supervisor).Stop(ctx, supervisorGrace),
		proc.StopDaemons(ctx, string(c.dir)),
	}
	for _, orphan := range c.dir.orphans() {
		errs = append(errs, orphan.Stop(ctx, 0))
	}
	for _, name := range servers() {
		errs = append(errs, c.dir.server(name).Stop(ctx, 0), c.dir.forgetFailure(name))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("stopping the local cluster: %w", err)
	}
	return nil
}
