// Package cli is ctrldev's command line: one file per command, flags in, one call, result out.
package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Run executes a command line and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{ui: term.New(stdout, stderr), args: args}
	root := newRootCommand(a)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		a.ui.Infof("Interrupted.")
		return failure.ExitInterrupted
	case !a.started:
		// Whatever cobra refuses, it refuses before a command starts.
		err = failure.Hint(failure.Usage("%s", strings.TrimSpace(err.Error())), "see `%s --help`", cmd.CommandPath())
	}
	if !errors.Is(err, failure.ErrReported) {
		a.ui.Error(err)
	}
	return failure.ExitCode(err)
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "ctrldev",
		Short: "The inner loop for Kubernetes controllers",
		Long: `ctrldev runs, reloads, debugs and tests the operator in the current Go module.

Each flag can also be set as CTRLDEV_<FLAG> or as a key of ctrldev.yaml.`,
		Version:           ownVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.start(cmd) },
	}
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", "", "run as if started in `DIR`")
	root.PersistentFlags().BoolVarP(&a.config.Verbose, "verbose", "v", false, "say more about what is done and why")

	root.AddCommand(newInitCommand(a), newCreateCommand(a))

	root.AddCommand(newUpCommand(a), newDevCommand(a), newDebugCommand(a), newDownCommand(a))
	root.AddCommand(newStatusCommand(a), newLogsCommand(a), newKubectlCommand(a), newEnvCommand(a), newVersionCommand(a))

	root.AddCommand(newTestCommand(a), newCheckCommand(a))

	root.AddCommand(newGenerateCommand(a), newInspectCommand(a))

	root.AddCommand(newLoadCommand(a), newMetricsCommand(a), newDoctorCommand(a))

	root.AddCommand(newTraceCommand(a), newRBACCommand(a))

	root.AddCommand(newEnvtestCommand(a))

	root.AddCommand(newResetCommand(a), newUICommand(a))

	root.AddCommand(newInternalCommand(a))
	a.addCompletion(root)
	return root
}
