package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/cluster/local"
)

func newLocalClusterCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   local.SupervisorCommand + " DIR",
		Short: "Keep the servers of a local cluster running",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return local.Supervise(cmd.Context(), args[0], a.ui)
		},
	}
}
