package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/doctor"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/term"
)

func newDoctorCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine, and say how to mend what it lacks",
		Long: `Check Go, the container engine, cgroups, inotify, disk, proxies, version pairs, ports and leftovers.
In a project, its settings are checked too, and what a manager that is not in Go needs.
Remedies are printed, never applied.

The exit status is 1 if a check fails; warnings do not count.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			subject := doctor.Subject{Home: a.home}
			if inProject() {
				subject.Project, _, subject.ProjectErr = a.openProject(cmd)
			}
			subject.Config = a.config
			step := a.ui.Step("Checking this machine")
			report, err := doctor.Run(cmd.Context(), subject)
			step.Close()
			if err == nil {
				err = a.report(report, func() { printChecks(a.ui, report.Checks) })
			}
			if err == nil && !report.Healthy {
				return failure.ErrReported
			}
			return err
		},
	}
	a.addOutputFlag(cmd)
	a.addClusterFlags(cmd)
	return cmd
}

func printChecks(ui *term.UI, checks []doctor.Check) {
	marks := map[doctor.Result]string{
		doctor.OK:      ui.OutColour.Paint(term.Green, "✓"),
		doctor.Warning: ui.OutColour.Paint(term.Yellow, "!"),
		doctor.Failed:  ui.OutColour.Paint(term.Red, "✗"),
	}
	const nameWidth = len("controller-gen")
	newLine := "\n" + strings.Repeat(" ", nameWidth+4)
	for _, check := range checks {
		text := check.Detail
		if check.Remedy != "" {
			text += "\n" + ui.OutColour.Paint(term.Cyan, "remedy:") + " " + check.Remedy
		}
		ui.Printf("%s %-*s  %s\n", marks[check.Result], nameWidth, check.Name, strings.ReplaceAll(text, "\n", newLine))
	}
}
