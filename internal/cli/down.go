package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/testpool"
	"github.com/ctrldev/ctrldev/internal/testrun"
)

func newDownCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "down",
		Short: "Remove the cluster and every process, warm control planes too",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !a.config.All {
				w, err := a.findWorkspace(cmd)
				if err != nil {
					return err
				}
				if err = testrun.Stop(cmd.Context(), w.Files, a.ui); errors.Is(err, testpool.ErrInUse) {
					return err
				}
				if err := errors.Join(err, loop.SweepThrowaways(cmd.Context(), a.home), w.Down(cmd.Context())); err != nil || !a.config.All {
					return err
				}
			}
			return a.downAll(cmd)
		},
	}
	cmd.Flags().BoolVar(&a.config.All, "all", false, "do so for every project, also those whose directory is gone")
	return cmd
}

func (a *app) downAll(cmd *cobra.Command) error {
	projects, err := a.home.Projects()
	failures := []error{err, testrun.StopAll(cmd.Context(), a.home, a.ui), loop.SweepThrowaways(cmd.Context(), a.home)}
	for _, files := range projects {
		w := a.workspace(files)
		if w.Config, err = config.Load(files.Root); err != nil {
			a.ui.Warnf("Running no hooks for %s: %v", files.Root, err)
		}
		failures = append(failures, w.Down(cmd.Context()))
	}
	return errors.Join(failures...)
}
