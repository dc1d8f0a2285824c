package gosource

import (
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

// ForeignWorkspace returns the go.work that the go command would find above the module in root
// and that does not list it, so that nothing builds. It is "" if there is none, or if GOWORK chooses.
func ForeignWorkspace(root string) string {
	path := WorkspaceFile(root)
	if chosen := os.Getenv("GOWORK"); path == "" || chosen == path {
		return ""
	}
	data, err := ReadRegular(path)
	if err != nil {
		return ""
	}
	// One that is broken may well be the project's own, and the go command says what is wrong with it.
	work, err := modfile.ParseWork(path, data, nil)
	module, statErr := os.Stat(root)
	if err != nil || statErr != nil {
		return ""
	}
	for _, use := range work.Use {
		dir := use.Path
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(filepath.Dir(path), dir)
		}
		if used, err := os.Stat(dir); err == nil && os.SameFile(used, module) {
			return ""
		}
	}
	return path
}
