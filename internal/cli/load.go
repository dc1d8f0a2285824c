package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
)

func newLoadCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "load IMAGE|ARCHIVE...",
		Short: "Put images on the nodes of the project's kind cluster",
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
			record, err := files.Record()
			if err != nil {
				return err
			}
			if record.Cluster == cluster.Local {
				return failure.Hint(errors.New("this project has the local cluster, whose simulated pods need no images"),
					"for real pods, run `ctrldev down`, which deletes this cluster's objects, and then `ctrldev up --cluster kind`")
			}
			if err := kindcluster.New(files, a.ui, kindcluster.Options{}).LoadImages(cmd.Context(), images...); err != nil {
				return err
			}
			a.ui.Successf("Each node has the images")
			return nil
		},
	}
}
