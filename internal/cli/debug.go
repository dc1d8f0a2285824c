package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

func newDebugCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "debug [flags] [-- MANAGER_ARGS]",
		Short: "Run dev under Delve, for your IDE to attach to",
		Long: `Do what dev does with the manager under Delve, and write attach configurations for VS Code and GoLand.

A save restarts the manager; an attached debugger stays attached and keeps its breakpoints.`,
		Example: `  ctrldev debug
  ctrldev debug --wait --webhooks ignore`,
		RunE: a.runDev(manager.Debug),
	}
	flags := cmd.Flags()
	flags.IntVar(&a.config.Port, "port", debug.DefaultPort, "`PORT` on 127.0.0.1 that debuggers attach to")
	flags.BoolVar(&a.config.Wait, "wait", false, "hold the manager until a debugger attaches")
	flags.BoolVar(&a.config.DebugAll, "debug-all", false, "compile dependencies without optimisation too")
	flags.BoolVar(&a.config.UpdateIDE, "update-ide", false, "update IDE configurations even if git tracks them")
	flags.StringVar(&a.config.DebugHelpersRegistry, "debug-helpers-registry", "", "take the duct-tape image from this `REGISTRY` instead of building it")
	a.addManagerFlag(cmd, "debug")
	a.addUpFlags(cmd)
	a.addLogFlags(cmd)
	a.addPageFlag(cmd)
	return cmd
}
