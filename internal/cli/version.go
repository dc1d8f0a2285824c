package cli

import (
	"errors"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
)

type versionReport struct {
	Version string        `json:"version"`
	Go      string        `json:"go"`
	Tools   []toolVersion `json:"tools"`
}

type toolVersion struct {
	Name    string `json:"name"`
	Module  string `json:"module"`
	Version string `json:"version"`
}

func newVersionCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Show the versions of ctrldev and the tools linked into it",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			info, ok := debug.ReadBuildInfo()
			if !ok {
				return errors.New("this binary was built without version information")
			}
			report := versionReport{Version: info.Main.Version, Go: info.GoVersion, Tools: linkedTools(info)}
			return a.report(report, func() {
				a.ui.Printf("ctrldev %s, built with %s\n", report.Version, report.Go)
				for _, tool := range report.Tools {
					a.ui.Printf("  %-14s %s\n", tool.Name, tool.Version)
				}
			})
		},
	}
	a.addOutputFlag(cmd)
	return cmd
}

func linkedTools(info *debug.BuildInfo) []toolVersion {
	tools := []toolVersion{
		{Name: "Delve", Module: "github.com/go-delve/delve"},
		{Name: "kind", Module: "sigs.k8s.io/kind"},
		{Name: "kubectl", Module: "k8s.io/kubectl"},
		{Name: "kustomize", Module: "sigs.k8s.io/kustomize/api"},
		{Name: "kwok", Module: "sigs.k8s.io/kwok"},
		{Name: "setup-envtest", Module: "sigs.k8s.io/controller-runtime/tools/setup-envtest"},
		{Name: "Skaffold", Module: "github.com/GoogleContainerTools/skaffold/v2"},
	}
	for i, tool := range tools {
		if found := slices.IndexFunc(info.Deps, func(m *debug.Module) bool { return m.Path == tool.Module }); found >= 0 {
			tools[i].Version = info.Deps[found].Version
		}
	}
	return tools
}
