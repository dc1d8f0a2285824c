package workspace

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// RunAgainst runs a program with this process's terminal and the project's kubeconfig. Its failure is its exit status.
func (w *Workspace) RunAgainst(ctx context.Context, command []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Scripts, and the steps of chainsaw and kuttl, call kubectl. The user's own comes first.
	tools := w.Files.Path("tools")
	if err := errors.Join(os.RemoveAll(tools), state.MkdirAll(tools), os.Symlink(self, filepath.Join(tools, "kubectl"))); err != nil {
		return err
	}
	program := command[0]
	if _, err := exec.LookPath(program); err != nil && program == "kubectl" {
		program = filepath.Join(tools, program)
	}
	cmd := proc.Foreground(proc.Command(ctx, program, command[1:]...))
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+w.Files.Kubeconfig(), "PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+tools)
	err = cmd.Run()
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return err
	}
	// As a shell has it.
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return failure.Status(128 + int(status.Signal()))
	}
	return failure.Status(exit.ExitCode())
}
