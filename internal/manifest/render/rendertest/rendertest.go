// Package rendertest is for tests that render Jsonnet, or kustomizations with deprecated fields.
package rendertest

import (
	"context"
	"log"
	"os"
	"slices"
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest/jsonnet"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// Main is a TestMain that lets the test binary stand in for ctrldev as render.KustomizeTool and render.JsonnetTool.
func Main(m *testing.M) {
	var err error
	switch args := os.Args[1:]; {
	case slices.Equal(args, []string{proc.ToolCommand, render.KustomizeTool}):
		err = render.ServeKustomize(context.Background(), os.Stdin, os.Stdout)
	case slices.Equal(args, []string{proc.ToolCommand, render.JsonnetTool}):
		err = jsonnet.Serve(os.Stdin, os.Stdout)
	default:
		m.Run()
	}
	if err != nil {
		log.Fatal(err)
	}
}
