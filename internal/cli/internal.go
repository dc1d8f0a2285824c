package cli

import "github.com/spf13/cobra"

// newInternalCommand holds the processes that ctrldev starts for itself. They read no settings.
func newInternalCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "internal",
		Hidden:            true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return a.findHome() },
	}

	cmd.AddCommand(newLocalClusterCommand(a))

	cmd.AddCommand(newHostManagerCommand())

	cmd.AddCommand(newForwardCommand(a))
	cmd.AddCommand(newBackgroundCommands(a)...)

	cmd.AddCommand(newTestPoolCommand(a))

	cmd.AddCommand(newJanitorCommand(a))

	return cmd
}
