package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

func newDevCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev [flags] [-- MANAGER_ARGS]",
		Short: "Bring the operator up, show its log and reload it on save",
		Long: `Do what up does, then show the manager's log and reload whatever a save affects.

Ctrl-C keeps the cluster and its objects, and leaves the newest code running.`,
		Example: `  ctrldev dev
  ctrldev dev --run host --level warn`,
		RunE: a.runDev(manager.Dev),
	}
	a.addUpFlags(cmd)
	a.addLogFlags(cmd)
	a.addPageFlag(cmd)
	return cmd
}

func (a *app) runDev(mode manager.Mode) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		w, p, err := a.workspaceForUp(cmd, args, cmd.ArgsLenAtDash())
		if err != nil {
			return err
		} else if a.config.DryRun {
			return a.dryRun(cmd.Context(), w, p, mode)
		}
		return w.Dev(cmd.Context(), p, mode, cmd.InOrStdin())
	}
}
