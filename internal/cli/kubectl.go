package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
)

func newKubectlCommand(a *app) *cobra.Command {
	var kubectlArgs []string
	return &cobra.Command{
		Use:                "kubectl [ARGS]",
		Short:              "Run kubectl on this project's cluster",
		Example:            `  ctrldev kubectl get pods -A`,
		DisableFlagParsing: true,
		// The flags before the word kubectl are ctrldev's, and all after it are kubectl's: both have a -v.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			own := cmd.Root().Flags()
			own.SetInterspersed(false)
			if err := own.Parse(a.args); err != nil {
				return failure.Usage("%w", err)
			}
			kubectlArgs = own.Args()[1:]
			return a.start(cmd)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := a.findWorkspace(cmd)
			if err != nil {
				return err
			}
			return w.Kubectl(cmd.Context(), kubectlArgs)
		},
	}
}
