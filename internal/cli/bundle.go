package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
)

func newBundleCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bundle",
		Short: "Write and validate the operator's bundle for OLM",
		Long: `Bundle writes a registry+v1 bundle and its Dockerfile from the manifests as they are, so run
"ctrldev generate" first. It keeps what you wrote in a base ClusterServiceVersion, and writes nothing
unless the result is valid. It needs no cluster. "ctrldev up --bundle DIR" installs the result.`,
		Example: `  ctrldev bundle --version 1.2.0 --image registry.example.com/widgets:v1.2.0
  ctrldev bundle --check   # in CI: fail if the bundle is out of date or not valid`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.bundle(cmd) },
	}
	flags, c := cmd.Flags(), &a.config.OLM
	flags.BoolVar(&c.Check, "check", false, "write nothing; list the files that are out of date, and fail if there are any")
	flags.StringVar(&c.Version, "version", "", "semantic `VERSION` of the bundle (default the highest of the bundle's, the base's and the Makefile's)")
	flags.StringVar(&c.Image, "image", "", "`IMAGE` of the manager, in place of that of the manifests")
	flags.StringVar(&c.Package, "package", "", "`NAME` of the operator in a catalog")
	flags.StringVar(&c.Base, "base", "", "`FILE` of the base ClusterServiceVersion")
	flags.StringSliceVar(&c.Channels, "channels", nil, "`NAMES` of the bundle's channels (default as they are, or alpha)")
	flags.StringVar(&c.DefaultChannel, "default-channel", "", "`NAME` of the package's default channel")
	flags.StringSliceVar(&c.ExtraServiceAccounts, "extra-service-accounts", nil, "`NAMES` of accounts that get their permissions from OLM though no Deployment runs as them")
	flags.StringVar(&a.config.Bundle, "bundle", "", "`DIR` to write (default bundle)")
	// Elsewhere that flag names an API's version. This fails only for a flag that is absent.
	_ = cmd.RegisterFlagCompletionFunc("version", cobra.NoFileCompletions)
	a.addManifestFlags(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) bundle(cmd *cobra.Command) error {
	p, _, err := a.openProject(cmd)
	if err != nil {
		return err
	}
	p.CacheDir = ""
	update, err := p.PlanBundle(cmd.Context(), a.config.OLM, givesSource(cmd))
	if err != nil {
		return err
	}
	for _, note := range update.Notes {
		a.ui.Notef("%s", note)
	}
	for _, warning := range update.Warnings {
		a.ui.Warnf("%s", warning)
	}
	if !a.config.OLM.Check {
		if err := update.Write(); err != nil {
			return err
		}
	}
	result := struct {
		Name     string   `json:"name"`
		Changed  []string `json:"changed"`
		Warnings []string `json:"warnings"`
	}{update.Name, []string{}, append([]string{}, update.Warnings...)}
	for _, change := range update.Changes {
		result.Changed = append(result.Changed, p.Tree().Rel(update.Path(change)))
	}
	err = a.report(result, func() {
		for i, change := range update.Changes {
			a.ui.Printf("%s: %s\n", result.Changed[i], change.What)
		}
	})
	switch {
	case err != nil:
		return err
	case len(update.Changes) == 0:
		a.ui.Successf("The bundle %s is valid and up to date", update.Name)
	case a.config.OLM.Check:
		return failure.Hint(errors.New("the bundle is out of date"), "run `ctrldev bundle`")
	default:
		a.ui.Successf("Wrote the bundle %s, which is valid", update.Name)
	}
	return nil
}
