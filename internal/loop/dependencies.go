package loop

import (
	"context"
	"errors"
	"io/fs"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/deploy"
)

// readDependencies fetches and renders all of them, so that a mistake in any is found before the first write.
func (s *stack) readDependencies(ctx context.Context) error {
	step := s.UI.Step("Reading the dependencies")
	defer step.Close()
	dependencies, err := s.project.Dependencies(ctx)
	if err == nil {
		s.dependencies = dependencies
	}
	return err
}

// vetDependencies keeps a mistake in them from leaving a new cluster behind. A file that is missing may yet be generated.
func (s *stack) vetDependencies(ctx context.Context) error {
	if s.had.Cluster == s.choice.Cluster {
		return nil
	}
	if err := s.readDependencies(ctx); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// installPrerequisites converges the add-ons, and then what `manifests` lists.
func (s *stack) installPrerequisites(ctx context.Context) (all deploy.Changes, err error) {
	add := func(changes deploy.Changes, err error) error {
		all.Applied, all.NewKinds = append(all.Applied, changes.Applied...), all.NewKinds || changes.NewKinds
		return err
	}
	var names []string
	for _, addon := range s.dependencies.Addons {
		names = append(names, addon.Name)
	}
	if err := s.deployer.RemoveAddons(ctx, names); err != nil {
		return all, err
	}
	if len(names) > 0 {
		if err := add(s.deployer.Groundwork(ctx, s.dependencies.Manifests)); err != nil {
			return all, err
		}
	}
	for _, addon := range s.dependencies.Addons {
		changes, err := s.deployer.InstallAddon(ctx, deploy.Addon{
			Name: addon.Name, Namespace: addon.Namespace, Objects: addon.Objects, Simulated: s.choice.Cluster == cluster.Local,
		})
		// The next attempt would not find the kinds new.
		if s.newKinds = s.newKinds || all.NewKinds || changes.NewKinds; err != nil {
			return all, err
		}
	}
	err = add(s.deployer.Prerequisites(ctx, s.dependencies.Manifests))
	return all, err
}
