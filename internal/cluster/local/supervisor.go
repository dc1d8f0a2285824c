package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/term"
)

// SupervisorCommand is the subcommand of `ctrldev internal` that must call Supervise with its argument.
const SupervisorCommand = "local-cluster"

const (
	// newKindsSignal makes the supervisor start the controller manager afresh.
	newKindsSignal = syscall.SIGUSR1
	// installWait holds back the first controller manager of a new cluster, which the CRDs would only restart.
	installWait = 2 * time.Second

	minBackOff = 250 * time.Millisecond
	maxBackOff = 30 * time.Second
	// A server that has run for steadyAfter starts again without its earlier back-off.
	steadyAfter = time.Minute
)

// server is one process that the supervisor keeps running.
type server struct {
	name string
	// prepare waits for what the server needs, and returns its command.
	prepare func(context.Context) (*exec.Cmd, error)
	// restart asks for a new process, which is not a failure of the old.
	restart <-chan os.Signal
}

// Supervise runs the servers of the cluster in dir, and restarts those that end, until ctx does.
func Supervise(ctx context.Context, dir string, ui *term.UI) error {
	newKinds := make(chan os.Signal, 1)
	signal.Notify(newKinds, newKindsSignal)
	defer signal.Stop(newKinds)

	d := directory(dir)
	r, err := d.record()
	if err != nil {
		return err
	}
	// The path of a socket may have only about 100 bytes, so etcd's are relative to the working directory.
	if err := os.Chdir(dir); err != nil {
		return err
	}
	if err := d.settleServiceRange(r); err != nil {
		return err
	}
	ctx, cancel := proc.WhileExists(ctx, d.path(recordFile))
	defer cancel(nil)
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range d.plan(r, newKinds) {
		group.Go(func() error { return d.keepRunning(ctx, s, ui) })
	}
	group.Go(func() error { return d.runStandIns(ctx, r) })
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (d directory) plan(r record, newKinds <-chan os.Signal) []server {
	plane := func(server string) Plane {
		return Plane{Assets: r.Assets, Dir: string(d), Kubeconfig: d.kubeconfig(server), CA: d.pki(authority + ".crt"), TokenKey: d.pki(tokenKey)}
	}
	hold := !r.Served
	return []server{
		{name: etcd, prepare: func(ctx context.Context) (*exec.Cmd, error) {
			return d.etcdCommand(ctx, r), errors.Join(remove(etcdSocket), remove(etcdPeerSocket))
		}},
		{name: apiServer, prepare: func(ctx context.Context) (*exec.Cmd, error) {
			// If its first connection to etcd fails, the API server waits a second before the next.
			return d.apiServerCommand(ctx, r), wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, etcdListens)
		}},
		{name: controllerManager, restart: newKinds, prepare: func(ctx context.Context) (*exec.Cmd, error) {
			err := d.awaitAPIServer(ctx, r)
			if hold {
				hold = false
				select {
				case <-ctx.Done():
				case <-newKinds:
				case <-time.After(installWait):
				}
			}
			cmd := plane(controllerManager).ControllerManager(ctx)
			cmd.Args = append(cmd.Args, "--cluster-signing-cert-file="+d.pki(authority+".crt"), "--cluster-signing-key-file="+d.pki(authority+".key"))
			return cmd, err
		}},
		{name: scheduler, prepare: func(ctx context.Context) (*exec.Cmd, error) {
			return plane(scheduler).Scheduler(ctx), d.awaitAPIServer(ctx, r)
		}},
		{name: kwok, prepare: func(ctx context.Context) (*exec.Cmd, error) {
			if err := d.awaitAPIServer(ctx, r); err != nil {
				return nil, err
			}
			return plane(kwok).Node(ctx)
		}},
	}
}

func (d directory) awaitAPIServer(ctx context.Context, r record) error {
	return wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, d.answers(r, "/readyz"))
}

func (d directory) answers(r record, path string) wait.ConditionWithContextFunc {
	return func(ctx context.Context) (bool, error) { return d.ask(ctx, r, path) == nil, nil }
}

func (d directory) keepRunning(ctx context.Context, s server, ui *term.UI) error {
	for backOff := minBackOff; ; {
		started := time.Now()
		cause := d.runOnce(ctx, s)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if cause == nil {
			continue
		}
		if time.Since(started) > steadyAfter {
			backOff = minBackOff
		}
		ui.Infof("%s %s ended (%v); it starts again in %s", time.Now().Format(time.DateTime), s.name, cause, backOff)
		// Writing the note would bring back a directory that has been removed.
		if _, err := os.Stat(d.path(recordFile)); errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := d.noteFailure(s.name, cause); err != nil {
			ui.Warnf("%v", err)
		}
		select {
		case <-ctx.Done():
		case <-s.restart:
		case <-time.After(backOff):
		}
		backOff = min(2*backOff, maxBackOff)
	}
}

// runOnce returns why the server ended, or nil if it was asked to.
func (d directory) runOnce(ctx context.Context, s server) error {
	cmd, err := s.prepare(ctx)
	if err != nil {
		return err
	}
	daemon := d.server(s.name)
	// There is no log before the first run.
	_ = os.Rename(daemon.Log(), d.server(s.name+".previous").Log())
	log, err := os.OpenFile(daemon.Log(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	// A restart that was asked for until now is met by this start.
	select {
	case <-s.restart:
	default:
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	_, recordErr := daemon.Record(cmd.Process.Pid)
	if recordErr != nil {
		// It has ended already, or could not be swept if the supervisor were killed.
		_ = cmd.Cancel()
	}

	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-s.restart:
		_ = cmd.Cancel()
		<-ended
		return nil
	case <-ended:
		return fmt.Errorf("%s", cmd.ProcessState)
	}
}

func etcdListens(context.Context) (bool, error) {
	conn, err := net.Dial("unix", etcdSocket)
	return err == nil && conn.Close() == nil, nil
}
