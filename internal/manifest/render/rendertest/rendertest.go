// Package rendertest is for tests that render kustomizations with deprecated fields.
package rendertest

import (
	"context"
	"log"
	"os"
	"slices"
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// Main is a TestMain that lets the test binary stand in for ctrldev as render.KustomizeTool.
func Main(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{proc.ToolCommand, render.KustomizeTool}) {
		m.Run()
	} else if err := render.ServeKustomize(context.Background(), os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
