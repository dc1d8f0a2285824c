package cli

import "github.com/spf13/cobra"

func newLogsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs",
		Short: "Show the manager's log",
		Example: `  ctrldev logs -f --object sample
  ctrldev logs --raw | jq .msg`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := a.findWorkspace(cmd)
			if err != nil {
				return err
			}
			if a.config.Export != "" {
				return w.Export(cmd.Context(), a.config.Export)
			}
			return w.Logs(cmd.Context())
		},
	}
	cmd.Flags().BoolVarP(&a.config.Follow, "follow", "f", false, "keep following, across restarts")
	cmd.Flags().StringVar(&a.config.Export, "export", "", "write what explains a failed run into `DIR`, without secrets")
	a.addManagerFlag(cmd, "show")
	a.addLogFlags(cmd)
	return cmd
}

func (a *app) addLogFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.config.Level, "level", "", "lowest `LEVEL` to show: debug, info, warn or error")
	flags.StringVar(&a.config.Controller, "controller", "", "show only the lines of the controller with this `NAME`")
	flags.StringVar(&a.config.Object, "object", "", "show only the lines about this `NAME`, NAMESPACE/NAME or KIND/NAME")
	flags.BoolVar(&a.config.Raw, "raw", false, "show the log as the manager wrote it")
}

func (a *app) addManagerFlag(cmd *cobra.Command, verb string) {
	cmd.Flags().StringVar(&a.config.Manager, "manager", "", verb+" only the manager of this `NAME`, as status gives it")
}
