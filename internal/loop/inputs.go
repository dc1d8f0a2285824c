package loop

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrldev/ctrldev/internal/loop/watch"
)

// Watcher sends batches of changed files.
type Watcher interface {
	Changes() <-chan []string
	Errors() <-chan error
	Replace(set watch.Set) error
	Close() error
}

// allInputs are those of each manager.
type allInputs []Inputs

// listInputs lists those that last lacks, or that the changed files may have altered.
func (f *Fleet) listInputs(ctx context.Context, last allInputs, changed []string) (allInputs, error) {
	all := make(allInputs, len(f.builders))
	copy(all, last)
	var group errgroup.Group
	for i, builder := range f.builders {
		if all[i] == nil || all[i].Stale(changed) {
			group.Go(func() (err error) {
				all[i], err = builder.Inputs(ctx)
				return err
			})
		}
	}
	return all, group.Wait()
}

func (all allInputs) Set() (set watch.Set) {
	for _, inputs := range all {
		set = set.With(inputs.Set())
	}
	return set
}

// readers returns the members that are built from one of the files.
func (all allInputs) readers(files ...string) sets.Set[int] {
	members := sets.New[int]()
	for i, inputs := range all {
		if slices.ContainsFunc(files, inputs.Contains) {
			members.Insert(i)
		}
	}
	return members
}

func (all allInputs) Stale(changed []string) bool {
	return slices.ContainsFunc(all, func(inputs Inputs) bool { return inputs.Stale(changed) })
}
