package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/term"
)

const shownAlternatives = 8

func newInspectCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect",
		Short: "Show what was detected in this project, and why",
		Long: `Inspect shows each finding with its evidence. Where another reading is possible,
it names the flag or key that settles it. It needs no cluster and writes nothing.`,
		Example: `  ctrldev inspect
  ctrldev inspect --overlay config/dev -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, _, err := a.openProject(cmd)
			if err != nil {
				return err
			}
			p.CacheDir = ""
			report, problem := p.Inspect(cmd.Context(), a.config.K8s, a.config.Test.Suites)
			return cmp.Or(a.report(report, func() { a.printInspection(cmd, report) }), problem)
		},
	}
	a.addProjectFlags(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) printInspection(cmd *cobra.Command, report project.Report) {
	paint := a.ui.OutColour.Paint
	row := func(subject, text string) { a.ui.Printf("%-16s %s\n", subject, text) }
	for _, finding := range report.Findings {
		row(finding.Subject, cmp.Or(finding.Value, "none"))
		row("", paint(term.Dim, finding.Evidence))
		if others := finding.Alternatives; len(others) > 0 {
			if len(others) > shownAlternatives {
				others = append(others[:shownAlternatives:shownAlternatives], fmt.Sprintf("%d more", len(others)-shownAlternatives))
			}
			setting := "the key " + finding.Setting + " in ctrldev.yaml"
			if cmd.Flags().Lookup(finding.Setting) != nil || finding.Setting == "samples" {
				setting = "--" + finding.Setting
			}
			row("", paint(term.Yellow, fmt.Sprintf("also possible: %s; choose with %s", strings.Join(others, ", "), setting)))
		}
	}
	for _, kind := range report.Kinds {
		switch {
		case !kind.Install:
			row("other kind", fmt.Sprintf("%s, left absent", kind))
		case kind.From == "":
			row("other kind", fmt.Sprintf("%s, installed only if the project has a copy of its CRD", kind))
		default:
			row("other kind", fmt.Sprintf("%s, installed from %s", kind, kind.From))
		}
		if row("", paint(term.Dim, kind.Evidence)); !kind.Install {
			row("", paint(term.Yellow, fmt.Sprintf("%s; ask for it with --kinds %s", kind.Reason, cmp.Or(kind.Kind, kind.String()))))
		}
	}
	plain := 0
	for _, suite := range report.Suites {
		name := suite.Dir
		if len(suite.Tags) > 0 {
			name += " with the tag " + strings.Join(suite.Tags, ",")
		}
		switch suite.Kind {
		case project.EnvtestSuite:
			row("envtest suite", name)
		case project.ClusterSuite:
			row("cluster suite", name)
		case project.PlainSuite:
			plain++
			continue
		}
		row("", paint(term.Dim, suite.Evidence))
	}
	if plain > 0 {
		row("plain suites", fmt.Sprintf("%d, which need no API server", plain))
	}
}
