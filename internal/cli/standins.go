package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

func newStandInsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   workspace.StandInsCommand + " STATE_DIR",
		Short: "Serve a cluster's claims and Certificates",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			files := &state.Files{Home: a.home, Name: filepath.Base(args[0]), Dir: args[0]}
			return a.workspace(files).StandIns(cmd.Context())
		},
	}
}
