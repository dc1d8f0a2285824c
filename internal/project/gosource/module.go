package gosource

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Module is a directory with a go.mod.
type Module struct {
	Dir, Path string
	file      *modfile.File
}

// ReadModule reads the go.mod in dir.
func ReadModule(dir string) (*Module, error) {
	path := filepath.Join(dir, "go.mod")
	data, err := ReadRegular(path)
	if err != nil {
		return nil, err
	}
	file, err := modfile.Parse(path, data, nil)
	if err != nil {
		// The user's Go may know directives that ours does not. Lax parsing skips them, and replacements too.
		file, err = modfile.ParseLax(path, data, nil)
	}
	if err == nil && file.Module == nil {
		err = fmt.Errorf("%s has no module line", path)
	}
	if err != nil {
		return nil, failure.Hint(err, "correct go.mod")
	}
	return &Module{Dir: dir, Path: file.Module.Mod.Path, file: file}, nil
}

// ReadProject is ReadModule for a project that need not be in Go. Without a go.mod, its path is its directory's name.
func ReadProject(dir string) (*Module, error) {
	module, err := ReadModule(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return &Module{Dir: dir, Path: filepath.Base(dir), file: &modfile.File{}}, nil
	}
	return module, err
}

// IsGo is false for a project without a go.mod.
func (m *Module) IsGo() bool { return m.file.Module != nil }

// Version returns the version of a dependency, or "". forked is true if other code stands in for it.
func (m *Module) Version(path string) (version string, forked bool) {
	for _, require := range m.file.Require {
		if require.Mod.Path == path {
			version = require.Mod.Version
		}
	}
	for _, replace := range m.file.Replace {
		if version != "" && replace.Old.Path == path && (replace.Old.Version == "" || replace.Old.Version == version) {
			if replace.New.Path != path {
				return version, true
			}
			return replace.New.Version, false
		}
	}
	return version, false
}

// LocalDependencies returns the directories of the modules that this one takes from the disk,
// by a replacement or through a workspace.
func (m *Module) LocalDependencies() []string {
	if !m.IsGo() {
		return nil
	}
	workDir, work := readWorkspace(WorkspaceFile(m.Dir))
	var dirs []string
	add := func(base, path, module string) {
		path = resolve(base, path)
		if version, _ := m.Version(module); (module == "" || version != "") && path != m.Dir && !slices.Contains(dirs, path) {
			dirs = append(dirs, path)
		}
	}
	addReplaced := func(base string, replacements []*modfile.Replace) {
		for _, replace := range replacements {
			if replace.New.Version == "" {
				add(base, replace.New.Path, replace.Old.Path)
			}
		}
	}
	addReplaced(m.Dir, m.file.Replace)
	addReplaced(workDir, work.Replace)
	for _, use := range work.Use {
		add(workDir, use.Path, "")
	}
	return dirs
}

// WorkspaceFile returns the go.work that the go command uses in dir, or "".
func WorkspaceFile(dir string) string {
	switch path := os.Getenv("GOWORK"); path {
	case "off":
		return ""
	case "", "auto":
	default:
		return path
	}
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.work")); err == nil {
			return filepath.Join(dir, "go.work")
		} else if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// readWorkspace returns no directory for a go.work that is missing or broken.
func readWorkspace(path string) (dir string, work *modfile.WorkFile) {
	if data, err := ReadRegular(path); err == nil {
		if work, err := modfile.ParseWork(path, data, nil); err == nil {
			return filepath.Dir(path), work
		}
	}
	return "", &modfile.WorkFile{}
}
