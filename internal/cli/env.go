package cli

import (
	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
)

func newEnvCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "env",
		Short:   "Print the shell exports that point other tools at this project's cluster",
		Example: `  eval "$(ctrldev env)"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := a.findWorkspace(cmd)
			if err != nil {
				return err
			}
			kubeconfig, err := w.Kubeconfig()
			if err != nil {
				return err
			}
			result := struct {
				Kubeconfig string `json:"kubeconfig"`
			}{kubeconfig}
			return a.report(result, func() { a.printExport("KUBECONFIG", kubeconfig) })
		},
	}
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) printExport(name, value string) {
	a.ui.Printf("export %s=%s\n", name, shellescape.Quote(value))
}
