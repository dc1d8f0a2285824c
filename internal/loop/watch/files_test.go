package watch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build/fileset"
)

func TestNamedFilesAreWatchedInBin(t *testing.T) {
	root := t.TempDir()
	if err := os.Mkdir(filepath.Join(root, "src"), 0o755); err != nil {
		t.Fatal(err)
	}
	named, err := fileset.New(root, ".", "src", "!bin")
	if err != nil {
		t.Fatal(err)
	}
	watched := newScope(Files{Named: named}.Set())
	for file, want := range map[string]bool{"src/bin/operator.rs": true, "src/main.rs": true, "bin/operator": false} {
		if watched.hasFile(filepath.Join(root, file)) != want {
			t.Errorf("%s: want %t", file, want)
		}
	}
}
