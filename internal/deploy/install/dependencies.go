package install

import (
	"context"
	"errors"
	"io/fs"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/project"
)

// readDependencies fetches and renders all of them, so that a mistake in any is found before the first write.
func (i *Installer) readDependencies(ctx context.Context) (project.Dependencies, error) {
	step := i.UI.Step("Reading the dependencies")
	defer step.Close()
	return i.Project.Dependencies(ctx)
}

// VetDependencies keeps a mistake in them from leaving a new cluster behind. A file that is missing may yet be generated.
func (i *Installer) VetDependencies(ctx context.Context) error {
	if !i.Fresh {
		return nil
	}
	if _, err := i.readDependencies(ctx); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// installPrerequisites converges the add-ons, and then what `manifests` lists.
func (i *Installer) installPrerequisites(ctx context.Context, dependencies project.Dependencies) (all deploy.Changes, err error) {
	add := func(changes deploy.Changes, err error) error {
		all.Applied, all.NewKinds = append(all.Applied, changes.Applied...), all.NewKinds || changes.NewKinds
		return err
	}
	var names []string
	for _, addon := range dependencies.Addons {
		names = append(names, addon.Name)
	}
	if err := i.deployer.RemoveAddons(ctx, names); err != nil {
		return all, err
	}
	if len(names) > 0 {
		if err := add(i.deployer.Groundwork(ctx, dependencies.Manifests)); err != nil {
			return all, err
		}
	}
	for _, addon := range dependencies.Addons {
		objects, err := i.objectsOf(addon)
		if err != nil {
			return all, err
		}
		changes, err := i.deployer.InstallAddon(ctx, deploy.Addon{
			Name: addon.Name, Namespace: addon.Namespace, Objects: objects, Simulated: i.Simulated,
		})
		// The next attempt would not find the kinds new.
		if i.newKinds = i.newKinds || all.NewKinds || changes.NewKinds; err != nil {
			return all, err
		}
	}
	i.monitoring = dependencies.Monitoring()
	err = add(i.deployer.Prerequisites(ctx, dependencies.Manifests))
	return all, err
}
