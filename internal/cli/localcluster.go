package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/localcluster"
)

func newLocalClusterCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   localcluster.SupervisorCommand + " DIR",
		Short: "Keep the servers of a local cluster running",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return localcluster.Supervise(cmd.Context(), args[0], a.ui)
		},
	}
}
