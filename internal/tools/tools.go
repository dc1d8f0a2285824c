// Package tools holds the programs that are linked into ctrldev. They use globals and exit when they
// like, so each runs in a process of its own. Only main imports this package, which is slow to compile.
package tools

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// Dispatch runs a linked program if this process was started as one: by proc.Tool, through a link
// of the program's name, or by Skaffold, which calls itself with SKAFFOLD_CMDLINE.
func Dispatch() (status int, ran bool) {
	mains := map[string]func() int{
		"dlv":         delve,
		"helm":        helm,
		"kind":        kind,
		"kubebuilder": kubebuilder,
		"kubectl":     kubectl,
		"kustomize":   kustomize,
		"kwok":        kwok,
		"skaffold":    skaffold,

		render.BundleTool:  validateBundle,
		render.JsonnetTool: evaluateJsonnet,
	}
	switch {
	case len(os.Args) > 2 && os.Args[1] == proc.ToolCommand:
		if os.Args = os.Args[2:]; mains[os.Args[0]] == nil {
			fmt.Fprintf(os.Stderr, "%q is not linked into ctrldev\n", os.Args[0])
			return failure.ExitMisuse, true
		}
	case len(os.Args) == 1 && os.Getenv("SKAFFOLD_CMDLINE") != "":
		os.Args[0] = "skaffold"
	}
	if run := mains[filepath.Base(os.Args[0])]; run != nil {
		return run(), true
	}
	return 0, false
}

// exitStatus is for programs that have printed their own error.
func exitStatus(err error) int {
	if err != nil {
		return failure.ExitFailed
	}
	return 0
}
