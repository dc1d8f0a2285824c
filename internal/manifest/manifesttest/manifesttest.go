// Package manifesttest is for tests that render kustomizations with deprecated fields.
package manifesttest

import (
	"context"
	"log"
	"os"
	"slices"
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// Main is a TestMain that lets the test binary stand in for ctrldev as manifest.KustomizeTool.
func Main(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{proc.ToolCommand, manifest.KustomizeTool}) {
		m.Run()
	} else if err := manifest.ServeKustomize(context.Background(), os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
