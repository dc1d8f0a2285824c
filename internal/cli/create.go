package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/generate"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/scaffold"
)

func newCreateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Add an API, a webhook or the test helper to this operator",
	}
	cmd.AddCommand(newCreateAPICommand(a), newCreateWebhookCommand(a), newCreateTestenvCommand(a))
	return cmd
}

func newCreateAPICommand(a *app) *cobra.Command {
	var api scaffold.API
	cmd := &cobra.Command{
		Use:   "api",
		Short: "Add a kind with its controller, or a version of a kind",
		Long: `Add a kind's types, controller, test and sample with the linked kubebuilder, and run
the generators. It needs a PROJECT file, asks no questions, and works while "ctrldev dev" runs.`,
		Example: `  ctrldev create api --group ship --version v1 --kind Frigate
  ctrldev create api --kind Frigate --version v2
  ctrldev create api --group apps --version v1 --kind Deployment --resource=false`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.createAndGenerate(cmd, func(c scaffold.Creator) (scaffold.Changes, error) { return c.API(cmd.Context(), api) })
		},
	}
	addResourceFlags(cmd, &api.Resource)
	flags := cmd.Flags()
	flags.StringVar(&api.Plural, "plural", "", "`WORD` for several of the kind, if it is irregular")
	flags.BoolVar(&api.Namespaced, "namespaced", true, "put the kind's objects in namespaces")
	flags.BoolVar(&api.Types, "resource", true, "write the kind's types")
	flags.BoolVar(&api.Controller, "controller", true, "write a controller, unless another version of the kind has one")
	flags.BoolVar(&api.Blank, "blank", false, "start a new version from a stub, and not from a copy of the last one")
	a.addControllerGenFlag(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func newCreateWebhookCommand(a *app) *cobra.Command {
	var hook scaffold.Webhook
	cmd := &cobra.Command{
		Use:   "webhook",
		Short: "Add webhooks for a kind",
		Long: `Add a kind's webhooks with the linked kubebuilder, and run the generators.
It needs a PROJECT file, and works while "ctrldev dev" runs.`,
		Example: `  ctrldev create webhook --kind Frigate --defaulting --programmatic-validation
  ctrldev create webhook --kind Frigate --version v1 --conversion`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.createAndGenerate(cmd, func(c scaffold.Creator) (scaffold.Changes, error) { return c.Webhook(cmd.Context(), hook) })
		},
	}
	addResourceFlags(cmd, &hook.Resource)
	flags := cmd.Flags()
	flags.BoolVar(&hook.Defaulting, "defaulting", false, "write a webhook that sets defaults")
	flags.BoolVar(&hook.Validation, "programmatic-validation", false, "write a webhook that validates")
	flags.BoolVar(&hook.Conversion, "conversion", false, "convert the kind's other versions through this one")
	flags.StringSliceVar(&hook.Spokes, "spoke", nil, "`VERSIONS` to convert (default all others)")
	a.addControllerGenFlag(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func newCreateTestenvCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "testenv",
		Short: "Add the sample's test helper",
		Long: `Write internal/testenv: one control plane for each test package, a namespace for each
test, and the manager under its generated role. It needs no PROJECT file and overwrites nothing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, _, err := a.openProject(cmd)
			if err != nil {
				return err
			}
			creator := scaffold.Creator{Root: p.Root, Home: a.home, UI: a.ui}
			changes, err := creator.Testenv(cmd.Context(), p.CRDDirectory())
			if err == nil {
				err = a.finishCreate(cmd.Context(), creator, changes)
			}
			if err == nil {
				a.ui.Infof("Next: give a test package the TestMain that internal/testenv/testenv.go shows at its top")
			}
			return err
		},
	}
	a.addOutputFlag(cmd)
	return cmd
}

func addResourceFlags(cmd *cobra.Command, resource *scaffold.Resource) {
	flags := cmd.Flags()
	flags.StringVar(&resource.Group, "group", "", "API `GROUP`, less the project's domain (default the project's only one)")
	flags.StringVar(&resource.Version, "version", "", "API `VERSION` (default the only one of the kind, or of the group)")
	flags.StringVar(&resource.Kind, "kind", "", "`KIND`, such as Frigate")
}

func (a *app) createAndGenerate(cmd *cobra.Command, create func(scaffold.Creator) (scaffold.Changes, error)) error {
	ctx := cmd.Context()
	files, err := a.findProject(cmd)
	if err != nil {
		return err
	}
	creator := scaffold.Creator{Root: files.Root, Home: a.home, UI: a.ui}
	changes, err := create(creator)
	if err != nil {
		return err
	}
	if err := a.finishCreate(ctx, creator, changes); err != nil {
		return err
	}
	p, err := project.Open(ctx, files.Root, a.config.Operator)
	if err == nil {
		_, err = generate.New(p, a.home, a.ui).Run(ctx)
	}
	if err != nil {
		return failure.Hint(err, "the files are written; `ctrldev generate` does the rest")
	}
	a.ui.Successf("Wrote the code")
	return nil
}

func (a *app) finishCreate(ctx context.Context, creator scaffold.Creator, changes scaffold.Changes) error {
	err := a.report(changes, func() {
		for _, name := range changes.Created {
			a.ui.Printf("created  %s\n", name)
		}
		for _, name := range changes.Changed {
			a.ui.Printf("changed  %s\n", name)
		}
	})
	if err != nil {
		return err
	}
	return creator.RequireModules(ctx, changes)
}
