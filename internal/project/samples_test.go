package project_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/project"
)

func TestAnEditorsLitterIsNoSample(t *testing.T) {
	before := load(t, t.TempDir(), "-- config/samples/one.yaml --\n-- config/samples/.one.yaml --\n-- config/samples/one.yaml~ --\n-- config/samples/#one.yaml# --\n", config.Operator{})
	dir := filepath.Join(before.Root, "config", "samples")
	must(t, os.Symlink("someone@machine.7", filepath.Join(dir, ".#one.yaml")))
	after, err := project.Load(t.Context(), before.Root, config.Operator{})
	must(t, err)
	if slices.Contains(after.Tree().Files, "config/samples/.#one.yaml") {
		t.Error("a lock is among the module's files")
	}
	for _, got := range [][]string{before.CurrentSamples(), after.Samples} {
		if !slices.Equal(got, []string{filepath.Join(dir, "one.yaml")}) {
			t.Errorf("the samples are %q", got)
		}
	}
}
