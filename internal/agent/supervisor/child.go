package main

import (
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// grace is all the time that the manager gets to act on SIGTERM: someone is waiting for the next one.
const grace = 100 * time.Millisecond

// state is what ctrldev is told; the runner declares the same fields.
type state struct {
	// Instance differs each time the container starts.
	Instance string `json:"instance"`
	// Exit says how the command ended, if it did so by itself.
	Exit string `json:"exit,omitempty"`
}

type child struct {
	binary  string
	command []string

	mu       sync.Mutex
	state    state
	changed  chan struct{}
	pid      int
	running  bool
	stopping bool
}

func newChild(binary string, command []string) *child {
	instance := strconv.FormatInt(time.Now().UnixNano(), 36)
	return &child{binary: binary, command: command, state: state{Instance: instance}, changed: make(chan struct{})}
}

func (c *child) observe() (state, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state, c.changed
}

func (c *child) announce() {
	close(c.changed)
	c.changed = make(chan struct{})
}

// start does nothing if the command runs already.
func (c *child) start() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running {
		return nil
	}
	_ = os.Remove(c.binary + delveSuffix) // left by a Delve that was killed
	cmd := exec.Command(c.command[0], c.command[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.pid, c.stopping = cmd.Process.Pid, false
	c.running, c.state.Exit = true, ""
	c.announce()
	go c.wait(cmd)
	return nil
}

func (c *child) wait(cmd *exec.Cmd) {
	_ = cmd.Wait()
	// As process 1, the supervisor inherits whatever the command left behind.
	group := -cmd.Process.Pid
	_ = syscall.Kill(group, syscall.SIGKILL)
	reap(group, 0)
	reap(-1, syscall.WNOHANG)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = false
	if !c.stopping {
		c.state.Exit = cmd.ProcessState.String()
	}
	c.announce()
}

func reap(which, options int) {
	for {
		if pid, _ := syscall.Wait4(which, nil, options, nil); pid <= 0 {
			return
		}
	}
}

// stop returns when the command is gone.
func (c *child) stop() {
	c.mu.Lock()
	running, group, gone := c.running, -c.pid, c.changed
	c.stopping = true
	c.mu.Unlock()
	if !running {
		return
	}
	_ = syscall.Kill(group, syscall.SIGTERM)
	select {
	case <-gone:
	case <-time.After(grace):
		_ = syscall.Kill(group, syscall.SIGKILL)
		<-gone
	}
}
