// Command fetchmodules downloads the modules of a control plane, of Operator SDK's runtimes and those with the CRDs of
// well-known projects, so that the tests which use them can run without a network.
package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project/kinds"
	"github.com/ctrldev/ctrldev/internal/sdk"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

func main() {
	ui := term.New(os.Stdout, os.Stderr)
	err := failure.Usage("usage: fetchmodules KUBERNETES_VERSION")
	if len(os.Args) == 2 {
		err = fetch(context.Background(), ui, os.Args[1])
	}
	if err != nil {
		ui.Error(err)
	}
	os.Exit(failure.ExitCode(err))
}

func fetch(ctx context.Context, ui *term.UI, version string) error {
	dir, err := os.MkdirTemp("", "fetchmodules")
	if err != nil {
		return err
	}
	store := envtest.New(state.Home{}, ui, envtest.Options{})
	_, err = store.FetchModules(ctx, dir, version, envtest.Etcd, envtest.APIServer, envtest.ControllerManager, envtest.Scheduler)
	for _, runtime := range []sdk.Runtime{sdk.Helm, sdk.Ansible} {
		module := filepath.Join(dir, string(runtime))
		release := sdk.Release{Runtime: runtime, Version: runtime.DefaultVersion()}
		err = errors.Join(err, os.Mkdir(module, 0o700), release.Source().FetchModules(ctx, module))
	}
	return errors.Join(err, os.RemoveAll(dir), kinds.FetchPinned(ctx))
}
