package cli

import (
	"github.com/spf13/cobra"
)

func newLoadCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "load IMAGE|ARCHIVE...",
		Short: "Put images on the nodes of the project's cluster",
		Long: `Put images of the container engine, or image archives, on each node that lacks them.
The key "images" of ctrldev.yaml does the same on each up.`,
		Example: `  ctrldev load postgres:17
  ctrldev load ./dist/agent.tar.gz`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, images []string) error {
			files, err := a.findProject(cmd)
			if err != nil {
				return err
			}
			if err := a.workspace(files).Load(cmd.Context(), images...); err != nil {
				return err
			}
			a.ui.Successf("Each node has the images")
			return nil
		},
	}
}
