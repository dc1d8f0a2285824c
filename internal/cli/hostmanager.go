package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/runner/host"
)

func newHostManagerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   host.SupervisorCommand + " STATE_DIR",
		Short: "Supervise one of a project's managers on the host",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return host.Supervise(cmd.Context(), args[0]) },
	}
}
