package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

func newDownCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "down",
		Short: "Remove the cluster and every process, warm control planes too",
		Long: `Remove the project's cluster, its processes and its warm control planes.
An existing cluster stays: ctrldev deletes what it made there, and puts back what it took over.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			defer a.home.SweepLocks()
			// A repository's file speaks for no other project.
			if a.usersOwn.All {
				return a.downAll(cmd)
			}
			w, err := a.findWorkspace(cmd)
			if err != nil {
				return err
			}
			if w.Config.All {
				a.ui.Warnf("`all` in %s is ignored: only --all or CTRLDEV_ALL takes other projects down", config.FileName)
			}
			if err = pool.For(w.Files).Stop(cmd.Context(), a.ui); errors.Is(err, pool.ErrInUse) {
				return err
			}
			w.Config.Forget = a.usersOwn.Forget
			return errors.Join(err, workspace.SweepThrowaways(cmd.Context(), a.home, w.Files, a.ui), w.Down(cmd.Context()))
		},
	}
	cmd.Flags().BoolVar(&a.config.All, "all", false, "do so for every project, also those whose directory is gone")
	cmd.Flags().BoolVar(&a.config.Forget, "forget", false, "ask an existing cluster nothing, and drop the record of what to undo there")
	return cmd
}

func (a *app) downAll(cmd *cobra.Command) error {
	projects, err := a.home.Projects()
	failures := []error{err, workspace.SweepThrowaways(cmd.Context(), a.home, nil, a.ui)}
	for _, planes := range pool.All(a.home) {
		failures = append(failures, planes.Stop(cmd.Context(), a.ui))
	}
	for _, files := range projects {
		w := a.workspace(files)
		if files.Root != "" {
			if w.Config, err = config.Load(files.Root); err != nil {
				a.ui.Warnf("Running no hooks for %s: %v", files.Root, err)
			}
		}
		w.Config.Forget = a.usersOwn.Forget
		if err := w.Down(cmd.Context()); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", files.Label(), err))
		}
	}
	return errors.Join(append(failures, proc.StopStrays(cmd.Context(), a.home.Owns))...)
}
