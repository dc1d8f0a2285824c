package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/hostrun"
)

func newHostManagerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   hostrun.SupervisorCommand + " STATE_DIR",
		Short: "Supervise a project's manager on the host",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return hostrun.Supervise(cmd.Context(), args[0]) },
	}
}
