// Package watch reports the files whose content changed, and knows which of them a Go build reads.
package watch

import (
	"path/filepath"
	"slices"

	"github.com/ctrldev/ctrldev/internal/build/fileset"
)

// Set says what to watch. Its paths are absolute, and need not exist yet.
type Set struct {
	// Trees are directories with all that is below them, except hidden directories, node_modules,
	// vendor, and a bin directly in the tree. To watch one of those, name it.
	Trees []string
	// Paths are files, or directories without their subdirectories.
	Paths []string
}

// With returns the union of two sets.
func (s Set) With(other Set) Set {
	return Set{slices.Concat(s.Trees, other.Trees), slices.Concat(s.Paths, other.Paths)}
}

// scope is a Set that is quick to query.
type scope struct {
	trees, paths map[string]bool
	// leading holds the set's paths and their ancestors: when one appears, there is more to watch.
	leading map[string]bool
}

func newScope(set Set) scope {
	s := scope{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	add := func(to map[string]bool, paths []string) {
		for _, path := range paths {
			path = filepath.Clean(path)
			to[path] = true
			for ; !s.leading[path]; path = filepath.Dir(path) {
				s.leading[path] = true
			}
		}
	}
	add(s.trees, set.Trees)
	add(s.paths, set.Paths)
	return s
}

func (s scope) hasFile(path string) bool {
	if s.paths[path] || s.trees[path] {
		return true
	}
	dir := filepath.Dir(path)
	return !fileset.IsScratch(filepath.Base(path)) && (s.paths[dir] || s.inTree(dir))
}

func (s scope) inTree(dir string) bool {
	for !s.trees[dir] {
		parent, name := filepath.Dir(dir), filepath.Base(dir)
		if parent == dir || name[0] == '.' || name == "node_modules" || name == "vendor" || name == "bin" && s.trees[parent] {
			return false
		}
		dir = parent
	}
	return true
}
