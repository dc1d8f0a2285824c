package watch

import (
	"path/filepath"
	"slices"

	"github.com/ctrldev/ctrldev/internal/build/fileset"
)

// Files are inputs that patterns name.
type Files struct {
	Named *fileset.Set
	// From is the file that the patterns were read from, if they may change.
	From string
}

// Set returns what to watch.
func (f Files) Set() Set {
	set := Set{Trees: f.Named.Tops()}
	for _, top := range f.Named.Tops() {
		// A tree passes over these, but Cargo keeps sources in src/bin.
		for _, dir := range []string{"bin", "vendor"} {
			if dir = filepath.Join(top, dir); f.Named.MayHaveIn(dir) {
				set.Trees = append(set.Trees, dir)
			}
		}
	}
	if f.From != "" {
		set.Paths = []string{f.From}
	}
	return set
}

// Contains says whether the manager is made from path, or would be if it existed.
func (f Files) Contains(path string) bool { return path == f.From || f.Named.Contains(path) }

// Stale says whether the changed files may have altered the patterns.
func (f Files) Stale(changed []string) bool { return slices.Contains(changed, f.From) }
