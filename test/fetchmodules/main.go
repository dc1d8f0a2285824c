// Command fetchmodules downloads the modules of a control plane, so that the test of the build from
// modules can run without a network.
package main

import (
	"context"
	"os"

	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

func main() {
	ui := term.New(os.Stdout, os.Stderr)
	err := failure.Usage("usage: fetchmodules KUBERNETES_VERSION")
	if len(os.Args) == 2 {
		err = envtest.New(state.Home{}, ui, envtest.Options{}).FetchModules(context.Background(), os.Args[1])
	}
	if err != nil {
		ui.Error(err)
	}
	os.Exit(failure.ExitCode(err))
}
