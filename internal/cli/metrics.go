package cli

import "github.com/spf13/cobra"

func newMetricsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "metrics",
		Short:   "Print the manager's Prometheus metrics",
		Long:    "Print the manager's Prometheus metrics. If its endpoint wants a token, ctrldev makes one that may read only those.",
		Example: "  ctrldev metrics | grep controller_runtime_reconcile_total",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := a.findWorkspace(cmd)
			if err != nil {
				return err
			}
			return w.Metrics(cmd.Context())
		},
	}
	a.addManagerFlag(cmd, "ask")
	return cmd
}
