package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
)

func newKubectlCommand(a *app) *cobra.Command {
	var kubectlArgs []string
	return &cobra.Command{
		Use:   "kubectl [ARGS]",
		Short: "Run kubectl on this project's cluster",
		Long: `Run the kubectl that is linked into ctrldev on this project's cluster, and exit with its status.
All that follows the word kubectl is passed on, so -C goes before it.
"ctrldev kubectl help" is its own help.`,
		Example:               `  ctrldev kubectl get pods -A`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			kubectlArgs, err = a.startKubectl(cmd, a.args)
			return err
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(kubectlArgs) == 1 && (kubectlArgs[0] == "--help" || kubectlArgs[0] == "-h") {
				return cmd.Help()
			}
			w, err := a.findWorkspace(cmd)
			if err != nil {
				return err
			}
			return w.Kubectl(cmd.Context(), kubectlArgs)
		},
	}
}

// startKubectl acts on the flags before the word kubectl, and returns all after it: both programs have a -v.
func (a *app) startKubectl(cmd *cobra.Command, line []string) ([]string, error) {
	own := cmd.Root().Flags()
	own.SetInterspersed(false)
	if err := own.Parse(line); err != nil {
		return nil, failure.Usage("%w", err)
	}
	return own.Args()[1:], a.start(cmd)
}
