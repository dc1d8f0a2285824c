package workspace

import (
	"context"
	"fmt"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Twin returns another throwaway of the project, which prints nothing. number tells it from t's other twins.
// Callers must call Remove.
func (t *Throwaway) Twin(ctx context.Context, number int, server string, onExit func(reason string)) (*Throwaway, error) {
	files := *t.own
	files.Name += fmt.Sprint("-", number)
	w := &Workspace{Files: &files, Config: t.site.Config, Store: t.site.Store, UI: term.Discard(), coverDir: t.site.coverDir}
	w.Config.Hooks.AfterDown = nil
	return w.newThrowaway(ctx, t.site.project, server, onExit)
}

// Replicate is Prepare with the manifests and the manager that original has prepared.
func (t *Throwaway) Replicate(ctx context.Context, original *Throwaway) (_ *manifest.Plan, err error) {
	t.release, err = t.fleet.Replicate(ctx, original.release)
	return t.release.Plan, err
}
