package cli

import (
	"cmp"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/build"
)

// releaseVersion is set by the linker for `make dist VERSION=...`. Other builds have the version that Go derives from git.
var releaseVersion string

type versionReport struct {
	Version  string        `json:"version"`
	Go       string        `json:"go"`
	Platform string        `json:"platform"`
	Tools    []toolVersion `json:"tools"`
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
			report := versionReport{Version: ownVersion(), Go: runtime.Version(), Platform: build.Host().String(), Tools: linkedTools()}
			return a.report(report, func() {
				a.ui.Printf("ctrldev %s, built with %s for %s\n", report.Version, report.Go, report.Platform)
				for _, tool := range report.Tools {
					a.ui.Printf("  %-14s %-9s %s\n", tool.Name, tool.Version, tool.Module)
				}
			})
		},
	}
	a.addOutputFlag(cmd)
	return cmd
}

func ownVersion() string {
	return cmp.Or(releaseVersion, build.LinkedVersion("github.com/ctrldev/ctrldev"), "(devel)")
}

func linkedTools() []toolVersion {
	tools := []toolVersion{
		{Name: "Delve", Module: "github.com/go-delve/delve"},
		{Name: "kind", Module: "sigs.k8s.io/kind"},
		{Name: "kubebuilder", Module: "sigs.k8s.io/kubebuilder/v4"},
		{Name: "kubectl", Module: "k8s.io/kubectl"},
		{Name: "kustomize", Module: "sigs.k8s.io/kustomize/api"},
		{Name: "kwok", Module: "sigs.k8s.io/kwok"},
		{Name: "protocompile", Module: "github.com/bufbuild/protocompile"},
		{Name: "setup-envtest", Module: "sigs.k8s.io/controller-runtime/tools/setup-envtest"},
		{Name: "Skaffold", Module: "github.com/GoogleContainerTools/skaffold/v2"},
	}
	for i, tool := range tools {
		tools[i].Version = build.LinkedVersion(tool.Module)
	}
	return tools
}
