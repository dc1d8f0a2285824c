package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

func newStatusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what runs for this project, and whether its samples are ready",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := a.findWorkspace(cmd)
			if err != nil {
				return err
			}
			return a.reportStatus(cmd.Context(), w, w.JudgeSamples)
		},
	}
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) reportStatus(ctx context.Context, w *workspace.Workspace, judge func(context.Context, workspace.Status) ([]workspace.Sample, error)) error {
	status, err := w.Status(ctx)
	if err != nil {
		return err
	}
	if status.Samples, err = judge(ctx, status); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		a.ui.Warnf("The state of the samples is not known: %v", err)
	}
	planes, err := pool.For(w.Files).Status(ctx)
	if err != nil {
		return err
	}
	result := struct {
		workspace.Status
		TestPool pool.Status `json:"testPool"`
	}{status, planes}
	return a.report(result, func() {
		a.ui.Printf("cluster   %s\n", describeCluster(status.Cluster))
		for _, m := range status.Managers {
			a.ui.Printf("manager   %s is %s\n", m.Name, describeManager(m))
		}
		if status.Manager != nil && len(status.Managers) == 0 {
			a.ui.Printf("manager   %s\n", describeManager(*status.Manager))
		}
		if problem := status.ReloadFailure; problem != nil {
			report := strings.Join(append([]string{problem.Message}, problem.Next...), "\nnext: ")
			a.ui.Printf("reload    failed: %s\n", strings.ReplaceAll(report, "\n", "\n          "))
		}
		for _, sample := range status.Samples {
			a.ui.Printf("sample    %s\n", strings.ReplaceAll(sample.Report(), "\n", "\n          "))
		}
		if planes.Running {
			a.ui.Printf("test pool %s\n", planes)
		}
		workspace.PrintForwards(a.ui, status.Forwards)
	})
}

func describeCluster(c cluster.Status) string {
	if c.State == cluster.Absent {
		return "absent; `ctrldev up` creates it"
	}
	text := fmt.Sprintf("%s, %s %s", c.State, c.Type, c.Name)
	if c.Version != "" {
		text += ", Kubernetes " + c.Version
	}
	if c.SimulatedPods {
		text += "; pods are simulated"
	}
	return withReason(text, c.Reason)
}

func describeManager(m manager.Status) string {
	parts := []string{string(m.State), strings.TrimSpace(m.Run + " " + m.Where)}
	if m.Restarts > 0 {
		parts = append(parts, fmt.Sprintf("restarts: %d", m.Restarts))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Ports)) {
		parts = append(parts, fmt.Sprintf("%s on port %d", name, m.Ports[name]))
	}
	return withReason(strings.Join(parts, ", "), m.Reason)
}

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + "\n          " + reason
}
