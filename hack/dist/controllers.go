package main

import (
	"context"
	"os"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/state"
)

// controllersArchive holds Kubernetes' controller manager and scheduler, as the one program that the store would build.
func (r release) controllersArchive(ctx context.Context, platform build.Platform, scratch string) (name string, archive []byte, err error) {
	store := envtest.New(state.Home{}, r.ui, envtest.Options{})
	module, err := store.FetchModules(ctx, scratch, r.kubernetes, envtest.ControllerManager, envtest.Scheduler)
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return "", nil, err
	}
	built := envtest.Assets{Dir: dir}
	if err := store.Build(ctx, module, platform, built); err != nil {
		return "", nil, err
	}
	notices, err := thirdPartyLicences(ctx, module.Dir, module.Mains[0], platform)
	if err != nil {
		return "", nil, err
	}
	program, err := os.ReadFile(built.Path(envtest.ControllerManager))
	if err != nil {
		return "", nil, err
	}
	archive, err = pack(member{string(envtest.ControllerManager), 0o755, program}, member{noticesName, 0o644, notices})
	return envtest.PublishedName(module.Release, platform), archive, err
}
