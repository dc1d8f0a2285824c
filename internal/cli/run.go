package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

func newRunCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run chainsaw, kuttl or a script against the ready operator",
		Long: `Do what up --ready does, then run COMMAND with KUBECONFIG set, and exit with its status.
If either fails, the logs are exported. The cluster keeps running.`,
		Example: `  ctrldev run -- chainsaw test ./test/chainsaw
  ctrldev run --cover e2e.out --export logs -- ./hack/e2e.sh`,
		RunE: func(cmd *cobra.Command, command []string) error {
			if len(command) == 0 || cmd.ArgsLenAtDash() != 0 {
				return failure.Hint(failure.Usage("`ctrldev run` needs a command, after --"), "for example: ctrldev run -- chainsaw test")
			}
			if _, err := exec.LookPath(command[0]); err != nil && command[0] != "kubectl" {
				return failure.Usage("the command cannot be run: %w", err)
			}
			w, p, err := a.workspaceForUp(cmd, nil, 0)
			if err != nil {
				return err
			} else if a.config.DryRun {
				return a.dryRun(cmd.Context(), w, p, manager.Up)
			}
			return a.run(cmd.Context(), w, p, command)
		},
	}
	cmd.Flags().StringVar(&a.config.Ready, "ready", "", "wait up to `DURATION` until every sample is ready, or with false not at all (default "+bareReady+")")
	cmd.Flags().StringVar(&a.config.Export, "export", "", "after a failure, write the logs into `DIR` (default one among the project's state)")
	a.addUpFlags(cmd)
	return cmd
}

func (a *app) run(ctx context.Context, w *workspace.Workspace, p *project.Project, command []string) error {
	limit, err := parseReady(cmp.Or(a.config.Ready, bareReady))
	if err != nil {
		return err
	}
	if err = w.Up(ctx, p); err == nil && limit > 0 {
		_, err = w.AwaitSamples(ctx, limit)
	}
	if err == nil {
		// The command's failure says more than that of its profile.
		err = w.RunAgainst(ctx, command)
		if coverErr := w.FlushCover(ctx); err == nil {
			return coverErr
		}
	}
	if _, noCluster := w.Kubeconfig(); noCluster == nil && ctx.Err() == nil && failure.ExitCode(err) != failure.ExitMisuse || errors.Is(err, failure.ErrReported) {
		dir := a.config.Export
		if dir == "" {
			dir = w.Files.Path("exported")
			_ = os.RemoveAll(dir) // or it would be exported with the rest
		}
		if err := w.Export(ctx, dir); err != nil {
			a.ui.Warnf("The logs were not exported: %v", err)
		}
	}
	return err
}
