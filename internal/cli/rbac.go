package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
)

func newRBACCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rbac",
		Short: "Show the permissions that the manager lacked, and those that it did not use",
		Long: `Show each request that the manager was refused, as the +kubebuilder:rbac marker to paste, and the
permissions that its roles grant and that no recorded request needed.`,
		Example: `  ctrldev up && ./run-scenario && ctrldev rbac --check`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := a.findWorkspace(cmd)
			if err != nil {
				return err
			}
			report, err := w.RBAC(cmd.Context())
			if err != nil {
				return err
			}
			if err := a.report(report, func() { report.Print(a.ui) }); err != nil {
				return err
			}
			if a.config.RBAC.Check && report.Lacks() {
				return failure.Hint(errors.New("the manager was refused permissions that it still lacks"), "paste the markers, and run `ctrldev up`")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&a.config.RBAC.Check, "check", false, "fail if a request was refused that the roles still do not allow")
	a.addManagerFlag(cmd, "report on")
	a.addOutputFlag(cmd)
	return cmd
}
