package watch

import (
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
	if f.From == "" {
		return Set{Trees: f.Named.Tops()}
	}
	return Set{Trees: f.Named.Tops(), Paths: []string{f.From}}
}

// Contains says whether the manager is made from path, or would be if it existed.
func (f Files) Contains(path string) bool { return path == f.From || f.Named.Contains(path) }

// Stale says whether the changed files may have altered the patterns.
func (f Files) Stale(changed []string) bool { return slices.Contains(changed, f.From) }
