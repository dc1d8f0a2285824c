// Package proc starts children that cannot leak, and background processes that a later command can find.
package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// killDelay is how long a cancelled child has to act on SIGTERM.
const killDelay = 3 * time.Second

// ToolCommand is the first argument that makes ctrldev run a linked tool.
const ToolCommand = "linked-tool"

// Command returns a child in a process group of its own. The group is terminated when ctx ends,
// and on Linux the child is killed if ctrldev is.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = childAttributes()
	cmd.Cancel = func() error {
		err := syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
		if errors.Is(err, syscall.ESRCH) {
			return os.ErrProcessDone
		}
		return err
	}
	cmd.WaitDelay = killDelay
	return cmd
}

// Self returns a Command that runs this executable again.
func Self(ctx context.Context, args ...string) *exec.Cmd {
	self, err := os.Executable()
	cmd := Command(ctx, self, args...)
	if err != nil {
		cmd.Err = fmt.Errorf("finding ctrldev's own executable: %w", err)
	}
	return cmd
}

// Tool returns a Command that runs one of the programs linked into ctrldev.
func Tool(ctx context.Context, name string, args ...string) *exec.Cmd {
	return Self(ctx, append([]string{ToolCommand, name}, args...)...)
}

// Foreground gives cmd this process's streams, and keeps it in this process group so that it may use the terminal.
func Foreground(cmd *exec.Cmd) *exec.Cmd {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr.Setpgid = false
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// Error is a child's failure with its last output.
type Error struct {
	Command string
	Output  string
	Err     error
}

func (e *Error) Error() string {
	if e.Output == "" {
		return fmt.Sprintf("%s: %v", e.Command, e.Err)
	}
	return fmt.Sprintf("%s: %v\n%s", e.Command, e.Err, Indent(e.Output))
}

func (e *Error) Unwrap() error { return e.Err }

// Indent sets a child's output off from the message around it.
func Indent(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    ")
}

// Run runs cmd. A failure is an *Error with the last lines of stderr, and of stdout unless the caller takes it.
func Run(cmd *exec.Cmd) error {
	var tail Tail
	if cmd.Stdout == nil {
		cmd.Stdout = &tail
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &tail
	} else {
		cmd.Stderr = io.MultiWriter(cmd.Stderr, &tail)
	}
	// ErrWaitDelay means that the child succeeded and left something running with its output open.
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return &Error{Command: describe(cmd), Output: tail.String(), Err: err}
	}
	return nil
}

// Output is Run that returns stdout.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	err := Run(cmd)
	return stdout.Bytes(), err
}

// describe names a command by its first words; the rest is long and may hold secrets.
func describe(cmd *exec.Cmd) string {
	words := append([]string{filepath.Base(cmd.Args[0])}, cmd.Args[1:]...)
	if len(words) > 2 && words[1] == ToolCommand {
		words = words[2:]
	}
	end := 1
	for end < min(len(words), 3) && !strings.HasPrefix(words[end], "-") {
		end++
	}
	return strings.Join(words[:end], " ")
}
