// Package cli is ctrldev's command line: one file per command, flags in, one call, result out.
package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Run executes a command line and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{ui: term.New(stdout, stderr), args: args}
	cmd, err := execute(ctx, newRootCommand(a, stdout, stderr), args)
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

// execute gives up on a command that outlasts its interruption, as one does that is blocked in a system call.
func execute(ctx context.Context, root *cobra.Command, args []string) (*cobra.Command, error) {
	root.SetArgs(args)
	patience := time.Minute
	if found, _, _ := root.Find(args); found.Name() == "dev" || found.Name() == "debug" {
		// They deploy the newest code on their way out, under a deadline of their own.
		patience = 6 * time.Minute
	}
	var cmd *cobra.Command
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		cmd, err = root.ExecuteContextC(ctx)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	select {
	case <-done:
		return cmd, err
	case <-time.After(patience):
		return root, ctx.Err()
	}
}

func newRootCommand(a *app, stdout, stderr io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "ctrldev",
		Short: "The inner loop for Kubernetes controllers",
		Long: `ctrldev runs, reloads, debugs and tests the operator in the current Go module.

Each flag can also be set as CTRLDEV_<FLAG>, and most as a key of ctrldev.yaml.`,
		Example: `  ctrldev init demo && cd demo   # or change to an operator of your own
  ctrldev dev                    # a cluster, the operator, and a reload on each save
  ctrldev test
  ctrldev down`,
		Version:           ownVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.start(cmd) },
	}
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", "", "run as if started in `DIR`")
	root.PersistentFlags().BoolVarP(&a.config.Verbose, "verbose", "v", false, "say more about what is done and why")

	addGroup(root, "Write", newInitCommand(a), newCreateCommand(a), newGenerateCommand(a), newBundleCommand(a))
	addGroup(root, "Run", newUpCommand(a), newDevCommand(a), newDebugCommand(a), newDelveCommand(a), newResetCommand(a), newDownCommand(a))
	addGroup(root, "Observe", newStatusCommand(a), newLogsCommand(a), newTraceCommand(a), newUICommand(a), newMetricsCommand(a))
	addGroup(root, "Verify", newTestCommand(a), newCheckCommand(a), newRunCommand(a), newRBACCommand(a))
	addGroup(root, "Use the cluster", newKubectlCommand(a), newEnvCommand(a), newLoadCommand(a))
	addGroup(root, "Set up", newInspectCommand(a), newDoctorCommand(a), newEnvtestCommand(a), newVersionCommand(a))
	root.AddCommand(newInternalCommand(a))
	a.addCompletion(root)

	root.SetHelpCommandGroupID("Set up")
	root.SetCompletionCommandGroupID("Set up")
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if !cmd.Runnable() {
			// Without these, cobra takes an unknown subcommand for a success.
			cmd.Args, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	return root
}

// addGroup lists commands under a heading of the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}
