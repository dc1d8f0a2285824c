package tools

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/afero"
	"github.com/spf13/pflag"
	"sigs.k8s.io/kubebuilder/v4/pkg/config/store/yaml"
	_ "sigs.k8s.io/kubebuilder/v4/pkg/config/v3" // registers the format of PROJECT
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"
	kustomizev2 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/common/kustomize/v2"
	golangv4 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/golang/v4"
)

// kubebuilder is `kubebuilder create api|webhook` with the two plugins of the go/v4 layout. Its own
// command line would link every other plugin, and end with `go mod tidy` and make, which need a network.
// It writes its warnings to stdout as JSON lines, and an error to stderr.
func kubebuilder() int {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stdout, &slog.HandlerOptions{Level: slog.LevelWarn})))
	err := errors.New("only `create api` and `create webhook` are linked")
	switch strings.Join(os.Args[1:min(3, len(os.Args))], " ") {
	case "create api":
		err = runPlugins(os.Args[3:], kustomizev2.Plugin{}.GetCreateAPISubcommand(), golangv4.Plugin{}.GetCreateAPISubcommand())
	case "create webhook":
		err = runPlugins(os.Args[3:], kustomizev2.Plugin{}.GetCreateWebhookSubcommand(), golangv4.Plugin{}.GetCreateWebhookSubcommand())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	return exitStatus(err)
}

type resourcePlugin interface {
	plugin.Subcommand
	plugin.RequiresResource
}

func runPlugins(args []string, plugins ...resourcePlugin) error {
	files := machinery.Filesystem{FS: afero.NewOsFs()}
	project := yaml.New(files)
	if err := project.Load(); err != nil {
		return err
	}
	target := &resource.Resource{API: &resource.API{}, Webhooks: &resource.Webhooks{}}
	flags := pflag.NewFlagSet("kubebuilder", pflag.ContinueOnError)
	flags.StringVar(&target.Group, "group", "", "")
	flags.StringVar(&target.Version, "version", "", "")
	flags.StringVar(&target.Kind, "kind", "", "")
	for _, p := range plugins {
		if p, ok := p.(plugin.HasFlags); ok {
			// Both define --force, and a set refuses the same name twice.
			own := pflag.NewFlagSet("", pflag.ContinueOnError)
			p.BindFlags(own)
			flags.AddFlagSet(own)
		}
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	target.Domain, target.Plural = project.Config().GetDomain(), resource.RegularPlural(target.Kind)

	for _, p := range plugins {
		if p, ok := p.(plugin.RequiresConfig); ok {
			if err := p.InjectConfig(project.Config()); err != nil {
				return err
			}
		}
		if err := p.InjectResource(target); err != nil {
			return err
		}
	}
	for _, p := range plugins {
		if err := p.Scaffold(files); err != nil {
			return err
		}
	}
	return project.Save()
}
