package workspace

import (
	"context"
	"slices"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// Predecessor returns t's cluster with an earlier edition of the project, to be prepared and started in place of t.
// It goes when t is removed.
func (t *Throwaway) Predecessor(ctx context.Context, p *project.Project, settings config.Config) (*Throwaway, error) {
	files := *t.Files
	files.Root, p.CacheDir = p.Root, files.Path("rendered-earlier")
	earlier := &Throwaway{Files: &files, Cluster: t.Cluster, server: t.server, onExit: t.onExit}
	settings.Cover = "" // of other code
	if err := earlier.assemble(ctx, &Workspace{Files: &files, Config: settings, Store: t.site.Store, UI: t.site.UI}, p); err != nil {
		return nil, err
	}
	t.earlier = earlier
	return earlier, nil
}

// Build makes the managers and the manifests for TakeOver. The predecessor must have started, since their builds share a directory.
func (t *Throwaway) Build(ctx context.Context) (err error) {
	t.release, err = t.fleet.Build(ctx)
	return err
}

// TakeOver ends the predecessor's managers, and installs the manifests over its own. Run starts the new managers.
func (t *Throwaway) TakeOver(ctx context.Context) (_ *manifest.Plan, err error) {
	seats := slices.DeleteFunc(slices.Clone(t.earlier.site.seats), func(s seat) bool { return s.run == manager.None })
	for i, runner := range t.earlier.Manager {
		// As in a real upgrade, the workload of a manager that stays is changed and not made anew.
		end := runner.Stop
		if slices.ContainsFunc(t.site.seats, func(s seat) bool { return s.Name == seats[i].Name && s.run != manager.None }) {
			end = runner.Remove
		}
		if err := end(ctx); err != nil {
			return nil, err
		}
	}
	return t.Replicate(ctx, t)
}
