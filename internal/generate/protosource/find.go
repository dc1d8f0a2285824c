// Package protosource finds the .proto files that define a project's kinds, and the directories that
// their imports start from. It only searches text, so a project with other .proto files pays next to nothing.
package protosource

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// KindMarker makes a message the spec of a kind. None of kubebuilder's markers could: go-to-protobuf
// copies those into .proto files that are made from Go, not Go from them.
const KindMarker = "ctrldev:kind"

var kindLine = regexp.MustCompile(`(?m)^[ \t]*(//+|/?\*+)?[ \t]*\+` + KindMarker + `\b`)

// Find returns a module's protobuf APIs as they are now.
func Find(tree *gosource.Tree) Sources {
	module := tree.Module.Dir
	var marked, configs []string
	for _, name := range tree.Files {
		if !IsSourceName(name) {
			continue
		}
		if path := filepath.Join(module, name); isBufConfig(name) {
			configs = append(configs, path)
		} else if isMarked(path) {
			marked = append(marked, path)
		}
	}
	above, aboveErr := readBufConfigs(bufConfigsAbove(module))
	marked = append(marked, findBeside(tree.Module, above)...)
	sources := Sources{HasOutput: len(GeneratedCode(tree)) > 0}
	if len(marked) == 0 {
		// A broken configuration may hide the sources, and their output must not be taken for a leftover.
		if sources.HasOutput {
			sources.Configs, sources.Err = above.configs, aboveErr
		}
		return sources
	}

	layout, err := readBufConfigs(configs)
	layout.add(above)
	sources.Roots, sources.Configs, sources.Err = layout.roots, layout.configs, errors.Join(err, aboveErr)
	for _, path := range marked {
		if layout.excludes(path) {
			continue
		}
		root := cmp.Or(layout.rootOf(path), module)
		if !slices.Contains(sources.Roots, root) {
			sources.Roots = append(sources.Roots, root)
		}
		sources.add(File{Name: filepath.ToSlash(strings.TrimPrefix(path, root+string(filepath.Separator))), Path: path})
	}
	return sources
}

func (s *Sources) add(file File) {
	if i := slices.IndexFunc(s.Marked, func(other File) bool { return other.Name == file.Name }); i >= 0 && s.Err == nil {
		s.Err = failure.Hint(fmt.Errorf("%s and %s are both imported as %s", s.Marked[i].Path, file.Path, file.Name), "rename one, or exclude it in buf.yaml")
	}
	s.Marked = append(s.Marked, file)
}

// findBeside searches the roots that a repository keeps beside the module. Other modules' kinds may be there too.
func findBeside(module *gosource.Module, above layout) (marked []string) {
	ours := regexp.MustCompile(`go_package\s*=\s*["']` + regexp.QuoteMeta(module.Path) + `["'/;]`)
	for _, root := range above.roots {
		// A root around the module may be all of a large repository.
		if contains(root, module.Dir) || contains(module.Dir, root) {
			continue
		}
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && path != root && gosource.IsIgnoredDir(entry.Name()) {
				return fs.SkipDir
			}
			if strings.HasSuffix(path, ".proto") && isMarked(path) {
				if text, err := os.ReadFile(path); err == nil && ours.Match(text) {
					marked = append(marked, path)
				}
			}
			return nil
		})
	}
	return marked
}

func isMarked(path string) bool {
	text, _ := gosource.ReadRegular(path)
	return bytes.Contains(text, []byte("+"+KindMarker)) && kindLine.Match(text)
}

// IsSourceName reports whether a file of this name can decide what is generated.
func IsSourceName(name string) bool { return strings.HasSuffix(name, ".proto") || isBufConfig(name) }

func contains(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator))+string(filepath.Separator))
}
