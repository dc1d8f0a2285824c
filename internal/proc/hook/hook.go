// Package hook runs the shell commands that ctrldev.yaml asks for at fixed moments.
package hook

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const shownLines = 20

// Run runs commands one by one in the project's root, and stops at the first that fails. name is
// their key under hooks. They see the project's kubeconfig, whether or not it exists yet, and never
// the user's. What a command starts in the background outlives it.
func Run(ctx context.Context, ui *term.UI, project *state.Files, name string, commands []string) error {
	for _, command := range commands {
		if err := run(ctx, ui, project, name, command); err != nil {
			return err
		}
	}
	return nil
}

func run(ctx context.Context, ui *term.UI, project *state.Files, name, command string) error {
	step := ui.Step("Running the %s hook `%s`", name, command)
	defer step.Close()
	var env []string
	// These come before the user has agreed to any write to a cluster that is someone else's, or are not about it.
	if guest.Of(project.Dir) != nil && (name == "before-up" || name == "before-test") {
		env = []string{"KUBECONFIG=" + os.DevNull}
	}
	output, err := Shell(ctx, project, command, env...)
	if err != nil {
		failed := &proc.Error{Command: fmt.Sprintf("the %s hook `%s`", name, command), Output: output, Err: errors.Join(ctx.Err(), err)}
		return failure.Hint(failed, "correct hooks.%s in ctrldev.yaml", name)
	}
	if output != "" {
		ui.Debugf("%s", proc.Indent(output))
	}
	step.Done("Ran `%s`", command)
	return nil
}

// Shell runs one command as Run does, but in silence and with more variables. It returns the last lines of output.
func Shell(ctx context.Context, project *state.Files, command string, env ...string) (string, error) {
	// A file and not a pipe, which a server left in the background would hold open and later die of.
	log, err := os.CreateTemp("", "ctrldev-hook-")
	if err != nil {
		return "", err
	}
	defer func() { _, _ = log.Close(), os.Remove(log.Name()) }()

	cmd := proc.Command(ctx, "sh", "-c", command)
	cmd.Dir = project.Root
	cmd.Env = append(append(cmd.Environ(), "KUBECONFIG="+project.Kubeconfig()), env...)
	cmd.Stdout, cmd.Stderr = log, log
	err = cmd.Run()
	return proc.TailFile(log.Name(), shownLines), err
}
