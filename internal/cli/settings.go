package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/deploy/addon"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
)

// addProjectFlags gives a command the flags that settle what detection finds.
func (a *app) addProjectFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.config.Main, "main", "", "`DIR` of the manager's main package")
	flags.StringVar(&a.config.Subcommand, "subcommand", "", "`WORDS` that make the program run the controllers")
	flags.StringSliceVar(&a.config.Tags, "tags", nil, "build `TAGS` of the manager")
	flags.StringVar(&a.config.Ldflags, "ldflags", "", "linker `FLAGS` of the manager, in place of the detected ones")
	flags.StringVar(&a.config.Bundle, "bundle", "", "`DIR` of an OLM bundle to install instead of an overlay")
	flags.StringVar(&a.config.InstallMode, "install-mode", "", "`MODE` of --bundle: AllNamespaces, OwnNamespace, SingleNamespace[=A] or MultiNamespace=A,B (default the first supported)")
	flags.StringSliceVar(&a.config.Kinds, "kinds", nil, "other projects' `KINDS` to install although the manager can do without them")
	a.addManifestFlags(cmd)
	a.addControllerGenFlag(cmd)
}

// addManifestFlags gives a command the flags that say where the manifests come from, and where the manager is in them.
func (a *app) addManifestFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.config.Overlay, "overlay", "", "`PATH` of the kustomization or plain YAML that installs the operator")
	flags.StringVar(&a.config.Chart, "chart", "", "`PATH` of a Helm chart to render instead of an overlay")
	flags.StringArrayVar(&a.config.Values, "values", nil, "`FILE` of values for --chart; may be repeated")
	flags.StringVar(&a.config.Jsonnet, "jsonnet", "", "Jsonnet `FILE` to evaluate instead of an overlay")
	flags.StringArrayVar(&a.config.JPath, "jpath", nil, "`DIR` of Jsonnet libraries; may be repeated, and the last wins")
	flags.StringArrayVar(&a.config.ExtStr, "ext-str", nil, "external variable `K=V` for Jsonnet, or K to pass yours on; may be repeated")
	flags.StringArrayVar(&a.config.TLAStr, "tla-str", nil, "top-level argument `K=V` for Jsonnet, or K to pass yours on; may be repeated")
	flags.StringVar(&a.config.Deployment, "deployment", "", "`NAME` of the manager's Deployment")
	flags.StringVar(&a.config.Container, "container", "", "`NAME` of the manager's container")
}

// givesSource reports whether a flag or a variable names the manifests that a bundle is made from.
func givesSource(cmd *cobra.Command) bool {
	return slices.ContainsFunc([]string{"overlay", "chart", "jsonnet"}, cmd.Flags().Changed)
}

func (a *app) addControllerGenFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.config.ControllerGen, "controller-gen", "", "`VERSION` of controller-gen to use instead of the pinned one")
}

// addAddonFlag gives a command --addon, which findProject adds to the list in ctrldev.yaml.
func addAddonFlag(cmd *cobra.Command) {
	cmd.Flags().StringSlice("addon", nil, "install the add-on of this `NAME` too: "+strings.Join(addon.Shorthands(), ", "))
}

// inProject is for the commands that also work outside one.
func inProject() bool {
	_, err := project.FindRoot(".")
	return err == nil
}

// findProject finds the module around the working directory, and completes the settings from its ctrldev.yaml.
func (a *app) findProject(cmd *cobra.Command) (*state.Files, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	root, err := project.FindRoot(dir)
	if err != nil {
		return nil, err
	}
	file, err := config.Load(root)
	if err != nil {
		return nil, err
	}
	// The root has its links resolved, and paths must be comparable with it.
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	if cmd.Name() != "bundle" && cmd.Flags().Changed("bundle") && givesSource(cmd) {
		return nil, failure.Hint(failure.Usage("a bundle and other manifests are both set"), "keep one of --bundle, --overlay, --chart and --jsonnet")
	}
	a.config.ResolvePaths(dir)
	a.config.Complete(file, cmd.Name(), cmd.Flags().Changed)
	// A command without the flag has no names.
	names, _ := cmd.Flags().GetStringSlice("addon")
	if a.config.Addons, err = addon.With(a.config.Addons, names); err != nil {
		return nil, err
	}
	a.ui.Verbose = a.config.Verbose
	if work := gosource.ForeignWorkspace(root); work != "" {
		if readsCode := cmd.Flags().Lookup("tags") != nil; readsCode {
			a.ui.Notef("Ignoring %s, which does not list this module.", work)
		}
		// Generators, hooks and tests run the go command too.
		if err := os.Setenv("GOWORK", "off"); err != nil {
			return nil, err
		}
	}
	return a.home.Project(root), a.checkOutput()
}

// loadProject is findProject that also detects what the settings leave open. It needs a manager.
func (a *app) loadProject(cmd *cobra.Command) (*project.Project, *state.Files, error) {
	return a.detectProject(cmd, project.Load)
}

// openProject is loadProject for work that needs no manager.
func (a *app) openProject(cmd *cobra.Command) (*project.Project, *state.Files, error) {
	return a.detectProject(cmd, project.Open)
}

func (a *app) detectProject(
	cmd *cobra.Command, detect func(context.Context, string, config.Operator) (*project.Project, error),
) (*project.Project, *state.Files, error) {
	files, err := a.findProject(cmd)
	if err != nil {
		return nil, nil, err
	}
	p, err := detect(cmd.Context(), files.Root, a.config.Operator)
	if err != nil {
		return nil, nil, err
	}
	// Among the project's own files, so that `down` removes the Secrets that a rendering may hold.
	p.CacheDir = files.Path("rendered")
	return p, files, nil
}
