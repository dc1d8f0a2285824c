package cli

import "github.com/spf13/cobra"

func newResetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Delete the custom resources and apply the samples again",
		Long: `Delete every object of the project's kinds, including kinds that another branch installed, and apply
the samples again. The manager gets a moment to run its finalizers; those that remain are removed, and named.
Nothing is deleted if a sample cannot be read. On an existing cluster, only the samples are.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, files, err := a.openProject(cmd)
			if err != nil {
				return err
			}
			return a.workspace(files).Reset(cmd.Context(), p)
		},
	}
	a.addSampleFlags(cmd)
	return cmd
}

func (a *app) addSampleFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&a.config.Samples, "samples", nil, "`PATHS` of the samples to apply")
	cmd.Flags().BoolVar(&a.config.NoSamples, "no-samples", false, "apply no samples")
}
