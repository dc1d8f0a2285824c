// Command fetchmodules downloads the modules of a control plane and those with the CRDs of well-known
// projects, so that the tests which use them can run without a network.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project/kinds"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

func main() {
	ui := term.New(os.Stdout, os.Stderr)
	err := failure.Usage("usage: fetchmodules KUBERNETES_VERSION")
	if len(os.Args) == 2 {
		ctx := context.Background()
		err = errors.Join(envtest.New(state.Home{}, ui, envtest.Options{}).FetchModules(ctx, os.Args[1]), kinds.FetchPinned(ctx))
	}
	if err != nil {
		ui.Error(err)
	}
	os.Exit(failure.ExitCode(err))
}
