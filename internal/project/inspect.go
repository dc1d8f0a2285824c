package project

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/config"
)

// Report is all that can be detected in a project.
type Report struct {
	Root     string    `json:"root"`
	Findings []Finding `json:"findings"`
	Suites   []Suite   `json:"suites"`
	Notes    []string  `json:"notes"`
}

// subjects is the order of a Report's findings.
var subjects = []string{
	"module", "settings", "local modules", "ignored modules", "manager", "subcommand", "build tags", "skaffold",
	"manifests", "chart", "container", "image", "CRDs", "samples", "generators", "controller-gen", "kubernetes",
}

// Inspect returns what was found even if there is an error, which is then the first thing that would stop `up`.
func (p *Project) Inspect(ctx context.Context) (Report, error) {
	rendered, err := p.Render(ctx)
	report := Report{
		Root:     p.Root,
		Findings: slices.Concat(p.Findings, rendered.Findings),
		Suites:   append([]Suite{}, SuitesOf(p.tree, p.Config.Tags)...),
		Notes:    append([]string{}, slices.Concat(p.Notes, rendered.Notes)...),
	}
	if file := config.File(p.Root); file != "" {
		report.Findings = append(report.Findings, Finding{Subject: "settings", Value: p.tree.Rel(file), Evidence: "it is in the module's directory"})
	}
	kubernetes := Finding{Subject: "kubernetes", Value: strings.TrimPrefix(p.Config.K8s, "v"), Evidence: bySetting, Setting: "k8s"}
	if kubernetes.Value == "" {
		kubernetes.Value, kubernetes.Evidence = KubernetesVersion(p.Root)
	}
	report.Findings = append(report.Findings, kubernetes)
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return slices.Index(subjects, a.Subject) - slices.Index(subjects, b.Subject) })
	return report, cmp.Or(p.managerErr, err)
}
