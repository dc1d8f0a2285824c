package cli

import (
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/scaffold"
)

func newInitCommand(a *app) *cobra.Command {
	var options scaffold.Options
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a new operator",
		Long: `Write a complete operator into DIR, or into the current directory.

It needs no network and overwrites nothing. The project has kubebuilder's layout,
and builds, tests and deploys without ctrldev too.`,
		Example: `  ctrldev init demo && cd demo && ctrldev up
  ctrldev init books --module github.com/example/books --domain example.org
  ctrldev init sites --template helm`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, where, enter := ".", "here", ""
			if len(args) == 1 && args[0] != "." && args[0] != "" {
				dir, where, enter = args[0], "to "+args[0], "cd "+shellescape.Quote(args[0])+" && "
			}
			if err := scaffold.Write(cmd.Context(), dir, options); err != nil {
				return err
			}
			a.ui.Successf("Wrote the %s operator %s", options.Template, where)
			a.ui.Infof("Next: %sctrldev up", enter)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Template, "template", scaffold.DefaultTemplate, "`NAME` of the template: "+strings.Join(scaffold.Templates(), ", "))
	flags.StringVar(&options.Name, "name", "", "`NAME` of the operator, which begins those of its namespace and objects (default: the directory's)")
	flags.StringVar(&options.Module, "module", "", "`PATH` of the Go module (default "+scaffold.DefaultModule("NAME")+")")
	flags.StringVar(&options.Domain, "domain", scaffold.DefaultDomain, "`DOMAIN` that the API group ends in")
	return cmd
}
