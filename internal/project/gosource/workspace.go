package gosource

import (
	"os"
	"path/filepath"
)

// ForeignWorkspace returns the go.work that the go command would find above the module in root
// and that does not list it, so that nothing builds. It is "" if there is none, or if GOWORK chooses.
func ForeignWorkspace(root string) string {
	path := WorkspaceFile(root)
	// One that is broken may well be the project's own, and the go command says what is wrong with it.
	dir, work := readWorkspace(path)
	module, err := os.Stat(root)
	_, noModule := os.Stat(filepath.Join(root, "go.mod"))
	if dir == "" || err != nil || noModule != nil || os.Getenv("GOWORK") == path {
		return ""
	}
	for _, use := range work.Use {
		if used, err := os.Stat(resolve(dir, use.Path)); err == nil && os.SameFile(used, module) {
			return ""
		}
	}
	return path
}
