package testrun

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/loop/watch"
	"github.com/ctrldev/ctrldev/internal/project"
)

// watch runs the tests, and then those that each edit affects, until ctx ends.
func (r *Runner) watch(ctx context.Context) error {
	watcher, err := watch.New(watch.Set{Trees: []string{r.project.Root}})
	if err != nil {
		return err
	}
	defer func() { _ = watcher.Close() }()
	w := &watching{Runner: r, watcher: watcher}
	if w.last, err = r.plan(ctx, r.patterns()); err != nil {
		return err
	}
	if err := r.execute(ctx, w.last); err != nil && !errors.Is(err, failure.ErrReported) {
		return err
	}
	if err := w.listInputs(ctx); err != nil {
		return err
	}
	for ran := true; ; {
		if ran {
			r.ui.Infof("Watching for changes. Ctrl-C stops.")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-watcher.Errors():
			r.ui.Warnf("%v", err)
			ran = false
		case changed := <-watcher.Changes():
			// A half-written go.mod, say, is put right by the next save.
			if ran, err = w.rerun(ctx, changed); ctx.Err() == nil && err != nil && !errors.Is(err, failure.ErrReported) {
				r.ui.Error(err)
			}
		}
	}
}

type watching struct {
	*Runner
	watcher *watch.Watcher
	// last has every package, whether or not it was affected.
	last   *plan
	inputs *watch.Inputs
}

func (w *watching) listInputs(ctx context.Context) error {
	var packages, tags []string
	for _, t := range w.last.targets {
		packages, tags = append(packages, t.importPath), append(tags, t.tags...)
	}
	inputs, err := watch.GoTestInputs(ctx, w.project.Root, packages, slices.Compact(slices.Sorted(slices.Values(tags))))
	if err != nil {
		return err
	}
	w.inputs = inputs
	return w.watcher.Replace(inputs.Set())
}

// rerun tests the packages that the changed files affect, and reports whether there were any.
func (w *watching) rerun(ctx context.Context, changed []string) (ran bool, err error) {
	next, err := w.plan(ctx, w.patterns())
	if err != nil {
		return true, err
	}
	previous := w.last
	w.last = next
	affected := w.inputs.AffectedTests(changed)
	if w.inputs.Stale(changed) || len(next.targets) != len(previous.targets) {
		if err := w.listInputs(ctx); err != nil {
			return true, err
		}
		affected = append(affected, w.inputs.AffectedTests(changed)...)
	}
	narrowed := &plan{manifests: next.manifests}
	for _, t := range next.targets {
		// Which suite installs which manifest cannot be known.
		if slices.Contains(affected, t.importPath) || t.kind == project.EnvtestSuite && next.manifests != previous.manifests {
			narrowed.targets = append(narrowed.targets, t)
		}
	}
	if len(narrowed.targets) == 0 {
		return false, nil
	}
	names := strings.TrimPrefix(changed[0], w.project.Root+string(filepath.Separator))
	if len(changed) > 1 {
		names += " and " + plural(len(changed)-1, "other file")
	}
	w.ui.Infof("\n%s changed.", names)
	return true, w.execute(ctx, narrowed)
}
