package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace/recorder"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

// newBackgroundCommands are the processes that work beside a project's cluster, and know only its state directory.
func newBackgroundCommands(a *app) []*cobra.Command {
	command := func(name, short string, run func(*workspace.Workspace, context.Context) error) *cobra.Command {
		return &cobra.Command{
			Use:   name + " STATE_DIR",
			Short: short,
			Args:  cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				files := &state.Files{Home: a.home, Name: filepath.Base(args[0]), Dir: args[0]}
				return run(a.workspace(files), cmd.Context())
			},
		}
	}
	return []*cobra.Command{
		command(workspace.StandInsCommand, "Serve a cluster's claims and Certificates", (*workspace.Workspace).StandIns),
		command(recorder.Command, "Record a cluster's trace", (*workspace.Workspace).Record),
		command(workspace.CoverCommand, "Keep the managers' coverage profile up to date", (*workspace.Workspace).KeepCover),
	}
}
