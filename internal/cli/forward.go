package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/kube/forward"
)

// newForwardCommand is the background process that keeps a project's port-forwards.
func newForwardCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:  forward.Command + " STATE_DIR",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return forward.Serve(cmd.Context(), args[0], a.ui.Err)
		},
	}
}
