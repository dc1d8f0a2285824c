package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/state"
)

func newEnvCommand(a *app) *cobra.Command {
	var forTests bool
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the shell exports that point other tools at this project's cluster",
		Example: `  eval "$(ctrldev env)"
  eval "$(ctrldev env --test)" && go test ./internal/...`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := a.findWorkspace(cmd)
			if err != nil {
				return err
			}
			if forTests {
				return a.reportTestVariables(cmd.Context(), w.Files)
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
	cmd.Flags().BoolVar(&forTests, "test", false, "print those that give go test and an IDE warm control planes instead")
	a.addStoreFlags(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) reportTestVariables(ctx context.Context, files *state.Files) error {
	runner, err := a.testRunner(files, nil, nil)
	if err != nil {
		return err
	}
	pairs, err := runner.Variables(ctx)
	if err != nil {
		return err
	}
	variables := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	return a.report(variables, func() {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			a.printExport(name, variables[name])
		}
	})
}

func (a *app) printExport(name, value string) {
	a.ui.Printf("export %s=%s\n", name, shellescape.Quote(value))
}
