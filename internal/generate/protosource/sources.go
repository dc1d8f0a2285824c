package protosource

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
)

// importStatement may match in comments too, which costs a needless run at most.
var importStatement = regexp.MustCompile(`\bimport\s*(?:public|weak)?\s*["']([^"'\n]+)["']`)

// Sources are the protobuf APIs of a module. Paths are absolute.
type Sources struct {
	// Marked are the files that define kinds.
	Marked []File
	// Roots are the directories that imports start from, and Configs the files of buf that named them.
	Roots, Configs []string
	// HasOutput is true if the module has code that was generated from such files, now or earlier.
	HasOutput bool
	// Err is why Marked cannot be compiled.
	Err error
}

// File is a .proto file.
type File struct {
	// Name is how other files import it.
	Name, Path string
}

// Exist reports whether there is anything to generate, or to remove.
func (s Sources) Exist() bool { return len(s.Marked) > 0 || s.HasOutput || s.Err != nil }

// Locate returns the path of the file that is imported as name, or "" if no root has it.
func (s Sources) Locate(name string) string {
	if i := slices.IndexFunc(s.Marked, func(file File) bool { return file.Name == name }); i >= 0 {
		return s.Marked[i].Path
	}
	if !filepath.IsLocal(name) {
		return ""
	}
	for _, root := range s.Roots {
		path := filepath.Join(root, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

// Inputs returns the paths of the marked files and of all that they import, and a digest of their text.
func (s Sources) Inputs() (paths []string, digest string) {
	var names, parts []string
	for _, file := range s.Marked {
		names = append(names, file.Name)
	}
	for i := 0; i < len(names); i++ {
		path := s.Locate(names[i])
		text, err := gosource.ReadRegular(path)
		if err != nil {
			// It is one of the well-known types, or the compiler will miss it too.
			continue
		}
		paths, parts = append(paths, path), append(parts, names[i], path, string(text))
		for _, match := range importStatement.FindAllSubmatch(text, -1) {
			if name := string(match[1]); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return paths, state.Digest(parts...)
}
