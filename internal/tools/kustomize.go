package tools

import (
	"context"
	"fmt"
	"os"

	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

// kustomize renders one kustomization for the parent process. It is not kustomize's command.
func kustomize() int {
	err := render.ServeKustomize(context.Background(), os.Stdin, os.Stdout)
	if err != nil {
		fmt.Fprintln(os.Stderr, "ctrldev has no kustomize command but `ctrldev kubectl kustomize`:", err)
	}
	return exitStatus(err)
}
