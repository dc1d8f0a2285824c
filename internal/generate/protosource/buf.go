package protosource

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

const (
	bufFile       = "buf.yaml"
	workspaceFile = "buf.work.yaml"
)

// bufConfig holds the keys that say where files are, of each version of buf.yaml and of buf.work.yaml.
type bufConfig struct {
	Version string
	// Modules are those of v2, whose paths all start from the file's directory.
	Modules []struct {
		Path               string
		Includes, Excludes []string
	}
	// Build is that of v1, and with Roots that of v1beta1.
	Build struct{ Roots, Excludes []string }
	// Directories are those of a workspace.
	Directories []string
}

// layout is what some configurations say, in absolute paths.
type layout struct {
	configs, roots []string
	// included are the parts of the roots that count, less those that are excluded.
	included, excluded []string
}

func isBufConfig(path string) bool {
	name := filepath.Base(path)
	return name == bufFile || name == workspaceFile
}

// bufConfigsAbove returns the configurations between a module and the top of its repository.
func bufConfigsAbove(dir string) (configs []string) {
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	for !exists(".git") {
		if dir == filepath.Dir(dir) {
			return nil
		}
		dir = filepath.Dir(dir)
		for _, name := range []string{bufFile, workspaceFile} {
			if exists(name) {
				configs = append(configs, filepath.Join(dir, name))
			}
		}
	}
	return configs
}

func readBufConfigs(paths []string) (all layout, err error) {
	for _, path := range paths {
		if readErr := all.read(path); readErr != nil {
			err = cmp.Or(err, failure.Hint(fmt.Errorf("%s: %w", path, readErr), "correct that file, which says where the imports of .proto files start"))
		}
	}
	return all, err
}

func (l *layout) read(path string) error {
	if slices.Contains(l.configs, path) {
		return nil
	}
	text, err := gosource.ReadRegular(path)
	if err != nil {
		return err
	}
	l.configs = append(l.configs, path)
	var config bufConfig
	if err := yaml.Unmarshal(text, &config); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	switch {
	case filepath.Base(path) == workspaceFile:
		return l.readWorkspace(below(dir, config.Directories))
	case !slices.Contains([]string{"", "v1beta1", "v1", "v2"}, config.Version):
		return fmt.Errorf("the version is %q, and ctrldev reads v1beta1, v1 and v2", config.Version)
	case len(config.Modules) > 0:
		for _, module := range config.Modules {
			l.addRoot(filepath.Join(dir, module.Path), below(dir, module.Includes)...)
			l.excluded = append(l.excluded, below(dir, module.Excludes)...)
		}
	case len(config.Build.Roots) > 0:
		for _, root := range below(dir, config.Build.Roots) {
			l.addRoot(root)
		}
	default:
		l.addRoot(dir)
	}
	l.excluded = append(l.excluded, below(dir, config.Build.Excludes)...)
	return nil
}

func (l *layout) readWorkspace(dirs []string) error {
	for _, dir := range dirs {
		if err := l.read(filepath.Join(dir, bufFile)); errors.Is(err, os.ErrNotExist) {
			l.addRoot(dir)
		} else if err != nil {
			return fmt.Errorf("%s: %w", filepath.Join(dir, bufFile), err)
		}
	}
	return nil
}

func (l *layout) addRoot(root string, includes ...string) {
	if len(includes) == 0 {
		includes = []string{root}
	}
	l.add(layout{roots: []string{root}, included: includes})
}

func (l *layout) add(other layout) {
	union := func(a, b []string) []string {
		return append(a, slices.DeleteFunc(slices.Clone(b), func(path string) bool { return slices.Contains(a, path) })...)
	}
	l.configs, l.roots = union(l.configs, other.configs), union(l.roots, other.roots)
	l.included, l.excluded = union(l.included, other.included), union(l.excluded, other.excluded)
}

// rootOf returns the innermost root that holds path, or "".
func (l *layout) rootOf(path string) string { return innermost(l.roots, path) }

// excludes reports whether a file is in a root, but left out of it. A directory is often
// excluded from one root because it is another.
func (l *layout) excludes(path string) bool {
	root := l.rootOf(path)
	return root != "" && (innermost(l.included, path) == "" || len(innermost(l.excluded, path)) > len(root))
}

func innermost(dirs []string, path string) (found string) {
	for _, dir := range dirs {
		if contains(dir, path) && len(dir) > len(found) {
			found = dir
		}
	}
	return found
}

func below(dir string, names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}
