package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/generate"
)

func newGenerateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Generate DeepCopy methods, CRDs, roles and webhook configurations",
		Long: `Generate does what the project's own "make manifests generate" does, with the
controller-gen that the project pins, and lists the files that changed. From .proto
files with the marker +ctrldev:kind it also makes Go types and CRDs, without protoc.`,
		Example: `  ctrldev generate
  ctrldev generate --check   # in CI: fail if a generated file is out of date`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.generate(cmd) },
	}
	cmd.Flags().BoolVar(&a.config.Generate.Check, "check", false, "write nothing; list the files that are out of date, and fail if there are any")
	a.addControllerGenFlag(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) generate(cmd *cobra.Command) error {
	p, _, err := a.openProject(cmd)
	if err != nil {
		return err
	}
	generator := generate.New(p, a.home, a.ui)
	run := generator.Force
	if a.config.Generate.Check {
		run = generator.Check
	}
	changed, err := run(cmd.Context())
	if err != nil {
		return err
	}
	result := struct {
		Changed []string `json:"changed"`
	}{[]string{}}
	for _, path := range changed {
		result.Changed = append(result.Changed, p.Tree().Rel(path))
	}
	err = a.report(result, func() {
		for _, name := range result.Changed {
			a.ui.Printf("%s\n", name)
		}
	})
	switch {
	case err != nil:
		return err
	case len(changed) == 0:
		a.ui.Successf("The generated files are up to date")
	case a.config.Generate.Check:
		return failure.Hint(errors.New("generated files are out of date"), "run `ctrldev generate`")
	}
	return nil
}
