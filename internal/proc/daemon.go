package proc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	startLimit  = time.Minute
	orphanCheck = 5 * time.Second
)

var errNotReady = errors.New("it is not ready")

// Daemon is a process that outlives the command that starts it. The value is a path without an
// extension: the process is recorded in PATH.pid and writes to PATH.log.
type Daemon string

// Log is the file that takes the daemon's output.
func (d Daemon) Log() string { return string(d) + ".log" }

func (d Daemon) pidFile() string { return string(d) + ".pid" }

// Start runs the program, arguments, directory and environment of cmd in a session of its own;
// cmd's context has no hold on it. Callers keep two starts apart with a lock.
func (d Daemon) Start(cmd *exec.Cmd) (ID, error) {
	if cmd.Err != nil {
		return ID{}, cmd.Err
	}
	if err := os.MkdirAll(filepath.Dir(string(d)), 0o700); err != nil {
		return ID{}, err
	}
	log, err := os.OpenFile(d.Log(), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return ID{}, err
	}
	defer func() { _ = log.Close() }()

	detached := &exec.Cmd{
		Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env,
		Stdout: log, Stderr: log, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := detached.Start(); err != nil {
		return ID{}, err
	}
	id, err := d.Record(detached.Process.Pid)
	if err != nil {
		_ = detached.Process.Kill()
	}
	go func() { _ = detached.Wait() }()
	return id, err
}

// Launch starts `ctrldev internal ARGS...`. The last argument is the directory that it works on.
func (d Daemon) Launch(ctx context.Context, args ...string) (ID, error) {
	cmd := Self(ctx, append([]string{"internal"}, args...)...)
	cmd.Dir = "/"
	return d.Start(cmd)
}

// Await waits until the daemon is ready. If it ends or takes too long, the error names it as what, with its last output.
func (d Daemon) Await(ctx context.Context, what string, ready func() bool) error {
	ended := Poll(ctx, startLimit, func() (bool, error) {
		_, alive := d.Running()
		if alive && ready() {
			return true, nil
		}
		return !alive, errNotReady
	})
	if errors.Is(ended, errNotReady) {
		return fmt.Errorf("%s did not start:\n%s", what, Indent(TailFile(d.Log(), tailLines)))
	}
	return ended
}

// WhileExists returns a context that also ends once a file is gone. It ends a daemon whose project's files
// were removed, since no command could find it then.
func WhileExists(ctx context.Context, path string) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for Sleep(ctx, orphanCheck) == nil {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				cancel(nil)
			}
		}
	}()
	return ctx, cancel
}

// Record notes a process that was started some other way, so that Running and Stop find it.
func (d Daemon) Record(pid int) (ID, error) {
	id, err := Identify(pid)
	if err != nil {
		return ID{}, fmt.Errorf("starting %s: %w\n%s", filepath.Base(string(d)), err, Indent(TailFile(d.Log(), tailLines)))
	}
	record, err := json.Marshal(id)
	if err != nil {
		return ID{}, err
	}
	return id, os.WriteFile(d.pidFile(), record, 0o600)
}

// Running returns the recorded process, if it is still alive.
func (d Daemon) Running() (ID, bool) {
	var id ID
	record, err := os.ReadFile(d.pidFile())
	if err != nil || json.Unmarshal(record, &id) != nil {
		return ID{}, false
	}
	return id, id.Alive()
}

// Stop ends the daemon, if it runs, and forgets it. Its log stays.
func (d Daemon) Stop(ctx context.Context, grace time.Duration) error {
	id, _ := d.Running()
	if err := id.Stop(ctx, grace); err != nil {
		return err
	}
	if err := os.Remove(d.pidFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
