package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/check"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/deploy/addon"
	"github.com/ctrldev/ctrldev/internal/project"
)

// earlierOpener returns what opens an earlier checkout of the project in root. flags are the settings as the command line left them.
// They apply to the checkout too, beside its own ctrldev.yaml or, if it is older than that, the project's.
func (a *app) earlierOpener(cmd *cobra.Command, flags config.Config, root string) check.Opener {
	return func(ctx context.Context, checkout string) (*project.Project, config.Config, error) {
		settings, err := a.earlierSettings(cmd, flags, root, checkout)
		if err != nil {
			return nil, settings, err
		}
		p, err := project.Load(ctx, checkout, settings.Operator)
		return p, settings, err
	}
}

func (a *app) earlierSettings(cmd *cobra.Command, flags config.Config, root, checkout string) (config.Config, error) {
	if config.File(checkout) == "" {
		settings := a.config
		settings.MovePaths(root, checkout)
		// The checkout may well lack their scripts.
		for _, commands := range []*[]string{&settings.Hooks.BeforeUp, &settings.Hooks.BeforeSamples} {
			*commands = slices.Clone(*commands)
			for i, command := range *commands {
				(*commands)[i] = "cd " + shellquote.Join(root) + " || exit; " + command
			}
		}
		return settings, nil
	}
	file, err := config.Load(checkout)
	if err != nil {
		return flags, err
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return flags, err
	}
	flags.ResolvePaths(dir)
	flags.MovePaths(root, checkout)
	flags.Complete(file, cmd.Name(), cmd.Flags().Changed)
	names, _ := cmd.Flags().GetStringSlice("addon") // check has the flag
	flags.Addons, err = addon.With(flags.Addons, names)
	return flags, err
}
