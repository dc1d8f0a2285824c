package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

// addExistingFlags gives a command the flags of a cluster that the user already has.
func (a *app) addExistingFlags(cmd *cobra.Command) {
	flags, c := cmd.Flags(), &a.config
	flags.StringVar(&c.Context, "context", "", "`NAME` of the existing cluster's context; the first time, only this flag will do")
	flags.StringVar(&c.Kubeconfig, "kubeconfig", "", "`FILE` that has that context (default those that kubectl reads)")
	flags.StringVar(&c.Registry, "registry", "", "`HOST/PATH` to push images to, for the existing cluster to pull")
	flags.BoolVar(&c.TakeOver, "take-over", false, "stop an installed copy of the operator and change its objects, until down")
	flags.BoolVar(&c.DryRun, "dry-run", false, "show what would be made and taken over on the existing cluster, and write nothing")
}

func (a *app) dryRun(ctx context.Context, w *workspace.Workspace, p *project.Project, mode manager.Mode) error {
	findings, err := w.DryRun(ctx, p, mode)
	if findings == nil {
		return err
	}
	return cmp.Or(a.report(findings, func() { findings.Print(a.ui) }), findings.Obstacle(), err)
}
