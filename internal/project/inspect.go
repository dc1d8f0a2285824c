package project

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/project/kinds"
)

// Report is all that can be detected in a project.
type Report struct {
	Root     string    `json:"root"`
	Findings []Finding `json:"findings"`
	// Kinds are those of other projects.
	Kinds  []kinds.Kind `json:"kinds"`
	Suites []Suite      `json:"suites"`
	Notes  []string     `json:"notes"`
}

// subjects is the order of a Report's findings.
var subjects = []string{
	"module", "settings", "scaffold", "local modules", "ignored modules", "manager", "runtime", "subcommand", "build tags", "linker flags", "skaffold",
	"manifests", "install mode", "chart", "container", "image", "program", "launched image", "image variables", "placeholders", "CRDs", "samples", "generators", "controller-gen", "protobuf APIs", "proto roots", "protoc-gen-go", "kubernetes",
}

// Inspect returns what was found even if there is an error, which is then the first thing that would stop `up`.
// k8s and suites are the settings of those names.
func (p *Project) Inspect(ctx context.Context, k8s string, suites []config.TestSuite) (Report, error) {
	rendered, err := p.Render(ctx)
	report := Report{
		Root:     p.Root,
		Findings: slices.Concat(p.Findings, rendered.Findings),
		Suites:   append([]Suite{}, Suites(p.tree, p.Config.Tags)...),
		Notes:    append([]string{}, slices.Concat(p.Notes, rendered.Notes)...),
	}
	survey, kindsErr := p.SurveyKinds(ctx, &kinds.Finder{Root: p.Root, ReadOnly: true}, p.tree, rendered)
	if report.Kinds = []kinds.Kind{}; kindsErr == nil {
		report.Kinds = append(report.Kinds, survey.Kinds...)
	}
	for i, finding := range report.Findings {
		if finding.Subject == "manifests" && finding.Evidence != bySetting {
			for _, dir := range p.overlays() {
				if dir != finding.Value && !slices.Contains(finding.Alternatives, dir) {
					report.Findings[i].Alternatives = append(report.Findings[i].Alternatives, dir)
				}
			}
		}
	}
	for i, suite := range report.Suites {
		for _, settings := range suites {
			if settings.Kind != "" && gosource.MatchesAny(settings.Packages, p.Root, suite.Package, p.abs(suite.Dir)) {
				report.Suites[i].Kind, report.Suites[i].Evidence = SuiteKind(settings.Kind), bySetting
			}
		}
	}
	if layout := p.scaffoldLayout(); layout != "" {
		report.Findings = append(report.Findings, Finding{Subject: "scaffold", Value: layout, Evidence: "PROJECT says so; nothing else is taken from that"})
	}
	if file := config.File(p.Root); file != "" {
		report.Findings = append(report.Findings, Finding{Subject: "settings", Value: p.tree.Rel(file), Evidence: "it is in the project's directory"})
	}
	kubernetes := Finding{Subject: "kubernetes", Value: strings.TrimPrefix(k8s, "v"), Evidence: bySetting, Setting: "k8s"}
	if kubernetes.Value == "" {
		kubernetes.Value, kubernetes.Evidence = KubernetesVersion(p.Root)
	}
	report.Findings = append(report.Findings, kubernetes)
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return slices.Index(subjects, a.Subject) - slices.Index(subjects, b.Subject) })
	return report, cmp.Or(p.managerErr, err, kindsErr)
}

// scaffoldLayout is only shown: projects outgrow what their PROJECT file says.
func (p *Project) scaffoldLayout() string {
	var file struct {
		Version string
		Layout  yaml.Node
	}
	data, err := manifest.ReadFile(p.abs("PROJECT"))
	if err != nil || yaml.Unmarshal(data, &file) != nil || file.Version == "" {
		return ""
	}
	var layouts []string
	if file.Layout.Decode(&layouts) == nil && len(layouts) > 0 {
		return list(layouts)
	}
	return cmp.Or(file.Layout.Value, "kubebuilder, version "+file.Version)
}
