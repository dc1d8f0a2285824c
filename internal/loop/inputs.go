package loop

import (
	"context"
	"slices"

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

func (f *Fleet) listInputs(ctx context.Context) (all allInputs, err error) {
	for _, m := range f.members {
		inputs, err := m.builder.Inputs(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, inputs)
	}
	return all, nil
}

func (all allInputs) Set() (set watch.Set) {
	for _, inputs := range all {
		set = set.With(inputs.Set())
	}
	return set
}

func (all allInputs) Contains(path string) bool {
	return slices.ContainsFunc(all, func(inputs Inputs) bool { return inputs.Contains(path) })
}

func (all allInputs) Stale(changed []string) bool {
	return slices.ContainsFunc(all, func(inputs Inputs) bool { return inputs.Stale(changed) })
}
