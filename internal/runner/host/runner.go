// Package host runs the manager as a process of the host, and gives it the world of its pod:
// ServiceAccount, arguments, variables, mounted files and webhook calls.
//
// A Runner turns the plan into a spec and hands it to a supervisor, a background ctrldev that outlives
// the command. The supervisor owns the manager's process, its log, its files and the relay for its webhooks.
package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/logfile"
	"github.com/ctrldev/ctrldev/internal/runner/host/fixedpath"
	"github.com/ctrldev/ctrldev/internal/runner/host/reach"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// swapLimit is how long Reload waits for a manager that is slow to get ready.
const swapLimit = 3 * time.Second

// Options say how the manager is run on the host.
type Options struct {
	manager.Options
	// Root is the project's directory, in which the manager starts.
	Root string
	// AsAdmin lifts the limits of the manager's roles.
	AsAdmin bool
	// Server, if set, is the URL of a proxy that the manager takes for the API server.
	Server string
	// SparePorts leaves the manager's usual ports to another copy of it.
	SparePorts bool
	// Simulated says that the cluster runs no pod, so that the manager's calls go to Operands.
	Simulated bool
	Operands  []config.Operand
	// Tunnel is for a cluster that cannot reach this machine. It returns the container that takes the calls there.
	Tunnel func(context.Context) (*corev1.Container, error)
}

// Runner runs the manager on the host. It is safe for concurrent use.
type Runner struct {
	project *state.Files
	dir     dir
	ui      *term.UI
	host    func(context.Context) (cluster.Host, error)
	opts    Options

	// mu is held by whatever changes the manager.
	mu     sync.Mutex
	client *kube.Client
	// workload is that of the last Run, and spec what came of it.
	workload *manifest.Workload
	spec     *spec
	// session is the connection by which Dev and Debug attend the manager.
	session *conversation
	// told is the number of the last process whose exit OnExit has heard of in this session.
	told int
	once term.Once
	// tunnel is what came of Options.Tunnel.
	tunnel *corev1.Container
}

// New returns a Runner. The cluster need not exist before Adapt, which is the first to call host.
func New(project *state.Files, ui *term.UI, host func(context.Context) (cluster.Host, error), opts Options) *Runner {
	return &Runner{project: project, dir: dir(manager.Dir(project, manager.Host, opts.Name)), ui: ui, host: host, opts: opts}
}

func (r *Runner) connect() (_ *kube.Client, err error) {
	if r.client == nil {
		r.client, err = kube.Connect(r.project.Kubeconfig())
	}
	return r.client, err
}

// Prepare builds the launcher for fixed paths ahead of Run, which can do without it.
func (r *Runner) Prepare(ctx context.Context, _ build.Binary) error {
	_, _ = fixedpath.Launcher(ctx, r.project.Home)
	return ctx.Err()
}

// Run makes the manager run this plan, which Adapt has seen, and this binary, and waits until it is ready.
// Under Dev and Debug a crash goes to OnExit, and is no error.
func (r *Runner) Run(ctx context.Context, plan *manifest.Plan, binary build.Binary) (changed bool, err error) {
	w := plan.Workload(r.opts.Name)
	if w == nil {
		return false, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	step := r.ui.Step("Starting %s on the host", manager.Title(r.opts.Name))
	defer step.Close()
	r.workload = w
	changed, err = r.start(ctx, binary)
	return changed, r.tellOfCrash(err)
}

// Reload restarts the manager with a new binary, under Dev. A crash goes to OnExit, and is no error.
func (r *Runner) Reload(ctx context.Context, binary build.Binary) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.workload == nil && r.opts.Name != "" {
		return nil // The manifests no longer have it.
	}
	if err := r.replace(ctx, binary); err != nil {
		return err
	}
	run, err := ask(ctx, r.dir, request{Op: opReport})
	switch {
	case err != nil:
		return fmt.Errorf("the manager cannot start: %w", err)
	case run.Exit != "":
		r.tellOfExit(run)
	case run.Missing != "":
		return errors.New("the manager cannot start: " + run.Missing)
	}
	return nil
}

// Stage puts a binary where Delve's next restart finds it, and frees the old manager's Leases.
func (r *Runner) Stage(ctx context.Context, binary build.Binary) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.replace(ctx, binary)
}

// replace leaves the restart to Delve if that has the manager.
func (r *Runner) replace(ctx context.Context, binary build.Binary) (err error) {
	if r.workload == nil {
		return fmt.Errorf("%s has not been started", manager.Title(r.opts.Name))
	}
	swappable := r.session != nil && r.spec.Diverted == binary.Diverted
	if swappable {
		err = r.swap(ctx, binary)
	}
	if !swappable || curableByRefit(err) {
		_, err = r.start(ctx, binary)
	} else if errors.As(err, new(*notReadyError)) {
		return nil
	}
	return r.tellOfCrash(err)
}

func (r *Runner) swap(ctx context.Context, binary build.Binary) error {
	if err := r.dir.install(binary.Path); err != nil {
		return err
	}
	run, err := ask(ctx, r.dir, request{Op: opSwap, Binary: binary.ID})
	if err != nil || run.Delve || len(r.spec.servingPorts()) == 0 {
		return err
	}
	return r.await(ctx, r.spec, run, swapLimit)
}

// Crash kills the manager without warning, under Dev, and starts it again. It returns once that is ready.
func (r *Runner) Crash(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	run, err := ask(ctx, r.dir, request{Op: opCrash})
	if err != nil || len(r.spec.servingPorts()) == 0 {
		return err
	}
	return r.await(ctx, r.spec, run, readyLimit)
}

// Process returns the manager's process, if it runs.
func (r *Runner) Process() (proc.ID, bool) { return r.dir.child().Running() }

// LastOutput returns the lines of a manager that has ended which are most likely to say why.
func (r *Runner) LastOutput() string { return excerpt(proc.TailFile(r.dir.log(), searchedLines)) }

// Close ends Dev or Debug. The manager carries on as under Up, without Delve.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endSession()
}

// Stop is Remove, and also takes the manager's workload out of the cluster and frees its Leases.
func (r *Runner) Stop(ctx context.Context) error {
	last, _ := loadSpec(r.dir) // only the Leases and the webhooks need it
	if err := r.Remove(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	client, err := r.connect()
	if err != nil {
		return err
	}
	if last.Pod != nil {
		if err := releaseLeases(ctx, client, last); err != nil {
			r.ui.Debugf("The manager's Leases were not freed: %v", err)
		}
	}
	if last.Pod != nil && client.Guest == nil {
		if err := reach.RestoreWebhooks(ctx, client, last.Pod.Namespace); err != nil {
			r.ui.Warnf("the webhook configurations that the manager made may still name a port of this machine: %v", err)
		}
	}
	if err := (presence{client: client, program: r.dir.program()}).withdraw(ctx); err != nil || r.opts.Name == "" {
		return err
	}
	// The directory is what says that the project has this manager.
	r.workload = nil
	return os.RemoveAll(string(r.dir))
}

// Remove ends the manager and its supervisor, and removes its credentials. Its log stays. It needs no cluster.
func (r *Runner) Remove(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.shutDown(ctx); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(r.dir.spec()), os.RemoveAll(r.dir.tree()), os.RemoveAll(r.dir.kubeconfig()), os.RemoveAll(r.dir.credentials()))
}

// DialDelve connects to Delve, under Debug.
func (r *Runner) DialDelve(ctx context.Context) (net.Conn, error) {
	return dialSocket(ctx, r.dir, delveSocket)
}

// Logs copies the output of the current manager, and with follow that of its successors, until ctx ends.
func (r *Runner) Logs(ctx context.Context, to io.Writer, follow bool) error {
	return logfile.Copy(ctx, to, r.dir.log(), follow)
}

// Status describes the manager.
func (r *Runner) Status(ctx context.Context) (manager.Status, error) {
	status := manager.Status{Name: r.opts.Name, Run: manager.Host, State: manager.Stopped}
	s, err := loadSpec(r.dir)
	if err != nil || s.Pod == nil {
		return status, err
	}
	status.Name = s.Name
	if _, running := r.dir.supervisor().Running(); !running {
		status.Reason = "its supervisor has ended"
		return status, nil
	}
	run, err := ask(ctx, r.dir, request{Op: opReport})
	status.Restarts, status.LastExit = run.Restarts, run.LastExit
	switch {
	case err != nil:
		status.State, status.Reason = manager.Failing, err.Error()
	case run.Exit != "":
		status.State, status.Reason = manager.Failing, r.exitReason(s, run)
	case run.Missing != "":
		status.State, status.Reason = manager.Failing, run.Missing
	case run.PID == 0:
		status.State = manager.Starting
	default:
		r.describe(ctx, s, run, &status)
	}
	return status, ctx.Err()
}

func (r *Runner) describe(ctx context.Context, s *spec, run report, status *manager.Status) {
	status.State, status.Where = manager.Ready, fmt.Sprintf("process %d", run.PID)
	status.Ports = map[string]int{}
	for name, port := range s.Names {
		status.Ports[name] = s.hostPort(port)
	}
	if run.Delve {
		found := proc.Find(r.dir.binary())
		if len(found) == 0 {
			status.State, status.Reason = manager.Failing, "it has ended under Delve"
			return
		}
		status.Where = fmt.Sprintf("process %d, under Delve", found[0].PID)
	}
	if err := probe(ctx, s, run.Started); err != nil {
		status.State, status.Reason = manager.Starting, err.Error()
		if run.Delve {
			status.Reason = "it does not answer, and may be paused in the debugger"
		}
	}
}
