package host

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/logfile"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

const (
	// stopGrace is all the time that a manager gets to act on SIGTERM, since every reload waits for it.
	stopGrace = 100 * time.Millisecond
	logLimit  = 4 << 20
)

// process is one run of the manager, or of Delve with the manager in it.
type process struct {
	pid    int
	cancel context.CancelFunc
	done   chan struct{}
	// outcome says how it ended, once done is closed.
	outcome string
}

// startProcess starts the manager with a new log. If that fails, the process has ended with the reason.
func startProcess(ctx context.Context, d dir, s *spec, delve []string) *process {
	ctx, cancel := context.WithCancel(ctx)
	p := &process{cancel: cancel, done: make(chan struct{})}
	cmd, log, err := launch(ctx, d, s, delve)
	if err != nil {
		p.outcome = err.Error()
		close(p.done)
		return p
	}
	p.pid = cmd.Process.Pid
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // ProcessState says the same, and also for status 0
		_ = syscall.Kill(-p.pid, syscall.SIGKILL)
		_ = log.Close()
		p.outcome = cmd.ProcessState.String()
	}()
	return p
}

func launch(ctx context.Context, d dir, s *spec, delve []string) (*exec.Cmd, *logfile.Writer, error) {
	cmd := proc.Command(ctx, d.binary(), s.Args...)
	if delve != nil {
		socket, err := socketPath(d, delveSocket)
		if err != nil {
			return nil, nil, err
		}
		_ = os.Remove(socket) // left by a Delve that was killed
		cmd = proc.Tool(ctx, "dlv", delve...)
	}
	log, err := logfile.Create(d.log(), logLimit)
	if err != nil {
		return nil, nil, err
	}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.Dir, s.Env, log, log, stopGrace
	if s.View != nil {
		s.View.Apply(cmd)
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, log.Close())
	}
	_, _ = d.child().Record(cmd.Process.Pid) // fails only for a process that has ended already
	return cmd, log, nil
}

// exited is ready once the process has ended, and never if there is none.
func (p *process) exited() <-chan struct{} {
	if p == nil {
		return nil
	}
	return p.done
}

// kill gives the process, if there is one, no time to tidy up.
func (p *process) kill() {
	if p != nil && p.pid != 0 {
		_ = syscall.Kill(-p.pid, syscall.SIGKILL)
	}
}

func (p *process) stop() {
	p.cancel()
	<-p.done
}

// sweep ends what outlives its parent: Delve's child, and on macOS the child of a supervisor that was killed.
func sweep(ctx context.Context, d dir) error {
	err := d.child().Stop(ctx, stopGrace)
	for _, orphan := range proc.Find(d.binary()) {
		err = errors.Join(err, orphan.Stop(ctx, 0))
	}
	return err
}

// delveEnv returns the user's variables by which Delve finds Apple's debugserver.
func delveEnv() (env []string) {
	for _, name := range []string{"DELVE_DEBUGSERVER_PATH", "DEVELOPER_DIR"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func releaseLeases(ctx context.Context, client *kube.Client, s *spec) (err error) {
	ctx, cancel := context.WithTimeout(ctx, clusterLimit)
	defer cancel()
	leader := kube.Leader{Host: hostnameOf(s.Pod), Program: cmp.Or(s.Program, manager.Program("")), Peers: s.Peers}
	if !s.Diverted {
		if leader.Host, err = os.Hostname(); err != nil {
			return err
		}
		// They may go by the machine's name too.
		for _, peer := range s.Peers {
			leader.Peers = append(leader.Peers, kube.Leader{Host: leader.Host, Program: peer.Program})
		}
	}
	return client.ReleaseLeases(ctx, leader)
}
