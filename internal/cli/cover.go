package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

func (a *app) addCoverFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.config.Cover, "cover", "", "keep the statement coverage of the running managers in `FILE`")
	cmd.Flags().StringArrayVar(&a.config.CoverWith, "cover-with", nil, "merge this `FILE` of test --cover into it; may be repeated")
}

func newCoverCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   workspace.CoverCommand + " STATE_DIR",
		Short: "Keep the managers' coverage profile up to date",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			files := &state.Files{Home: a.home, Name: filepath.Base(args[0]), Dir: args[0]}
			return a.workspace(files).KeepCover(cmd.Context())
		},
	}
}
