package pool

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// process is a server that the pool runs. It holds nothing of value, so it is killed when its context ends.
type process struct {
	pid    int
	exited chan struct{}
	// err says how it ended, with its last output, once exited is closed.
	err error
}

// startProcess runs cmd, a proc.Command, with its output in logs. A record in dir lets a later command
// find it, should the pool be killed on a system that does not then kill its children.
func startProcess(cmd *exec.Cmd, name, dir, logs string) (*process, error) {
	log, err := os.OpenFile(filepath.Join(logs, name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	// The log's directory moves when a suite takes the plane, so its end is also kept here.
	var tail proc.Tail
	output := io.MultiWriter(&tail, log)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		_ = log.Close()
		return nil, err
	}
	// It fails for a process that has already exited, which Wait reports better.
	_, _ = proc.Daemon(filepath.Join(dir, name)).Record(cmd.Process.Pid)
	p := &process{pid: cmd.Process.Pid, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		defer func() { _ = log.Close() }()
		_ = cmd.Wait()
		p.err = exitError(name, cmd.ProcessState.String(), proc.LastLines(tail.String(), problemLines))
	}()
	return p, nil
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) signal(sig syscall.Signal) {
	if p.alive() {
		_ = syscall.Kill(p.pid, sig)
	}
}

const problemLines = 10

func exitError(name, how, output string) error {
	if output == "" {
		return fmt.Errorf("%s ended (%s)", name, how)
	}
	return fmt.Errorf("%s ended (%s):\n%s", name, how, proc.Indent(output))
}

// etcd listens on a Unix socket, so it has no port to lose and no other user can reach it.
type etcd struct {
	*process
	socket string
}

func startEtcd(ctx context.Context, r recipe, dir, logs string) (*etcd, error) {
	// etcd takes the host and port of such a URL as the name of the socket.
	const socket = "etcd:0"
	cmd := proc.Command(ctx, r.etcd, "--data-dir=data", "--unsafe-no-fsync=true",
		"--listen-client-urls=unix://"+socket, "--advertise-client-urls=unix://"+socket, "--listen-peer-urls=unix://peer:0",
		// A lone member waits for one election before it serves.
		"--heartbeat-interval=20", "--election-timeout=100")
	cmd.Env = append([]string{}, r.env...)
	process, err := startProcess(cmd, string(envtest.Etcd), dir, logs)
	if err != nil {
		return nil, err
	}
	return &etcd{process: process, socket: filepath.Join(dir, socket)}, nil
}

// dial connects as soon as etcd listens.
func (e *etcd) dial(ctx context.Context) (conn net.Conn, err error) {
	err = proc.Poll(ctx, bootLimit, func() (bool, error) {
		conn, err = net.Dial("unix", e.socket)
		return err == nil || !e.alive(), err
	})
	return conn, err
}
