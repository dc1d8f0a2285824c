// Package gosource indexes a module's files and reads its Go code as text and syntax. It needs no go
// command and no dependency on disk, so it is quick, and works on code that does not compile.
package gosource

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Tree is a module, with the Go packages of its local dependencies.
type Tree struct {
	Module *Module
	// Packages are in the order of their directories, the module's own first.
	Packages []*Package
	// Files are the module's other files, as slash-separated paths from its directory.
	Files []string
	// Nested are the directories of the modules below this one, in the same form.
	Nested []string

	// satellites are the nested modules below cmd that build on this one, as those do that keep each program's dependencies apart.
	satellites   []*Module
	byImportPath map[string]*Package
}

// Package is a directory of Go files, whatever their build constraints.
type Package struct {
	Dir, ImportPath string
	Module          *Module
	Files           []*File
}

// Scan reads the module in root. It takes the files that have not changed from previous, which may be nil.
func Scan(ctx context.Context, root string, previous *Tree) (*Tree, error) {
	module, err := ReadProject(root)
	if err != nil {
		return nil, err
	}
	tree := &Tree{Module: module, byImportPath: map[string]*Package{}}
	tree.walk(module, "")
	local := module.LocalDependencies()
	for _, dir := range local {
		// If one is missing or broken and it matters, the compiler will say so.
		if dependency, err := ReadModule(dir); err == nil {
			tree.walk(dependency, "")
		}
	}
	for _, dir := range tree.Nested {
		if !strings.HasPrefix(dir, "cmd/") {
			continue
		}
		if nested, err := ReadModule(filepath.Join(root, dir)); err == nil && slices.Contains(nested.LocalDependencies(), module.Dir) {
			if tree.satellites = append(tree.satellites, nested); !slices.Contains(local, nested.Dir) {
				tree.walk(nested, "")
			}
		}
	}

	known := map[string]*File{}
	if previous != nil {
		for _, pkg := range previous.Packages {
			for _, file := range pkg.Files {
				known[file.Path] = file
			}
		}
	}
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for _, pkg := range tree.Packages {
		readers.Go(func() error {
			for i, file := range pkg.Files {
				pkg.Files[i] = readFile(file.Path, known[file.Path])
			}
			pkg.Files = slices.DeleteFunc(pkg.Files, func(file *File) bool { return file == nil })
			return ctx.Err()
		})
	}
	return tree, readers.Wait()
}

// walk passes over what it may not read, such as a database's volume.
func (t *Tree) walk(module *Module, dir string) {
	entries, _ := os.ReadDir(filepath.Join(module.Dir, dir))
	own := module == t.Module
	if dir != "" && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "go.mod" }) {
		if own {
			t.Nested = append(t.Nested, dir)
		}
		return
	}
	if dir != "" && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "pyvenv.cfg" }) {
		return // Python's libraries
	}
	pkg := &Package{Dir: filepath.Join(module.Dir, dir), ImportPath: path.Join(module.Path, dir), Module: module}
	var below []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.IsDir():
			if !IsIgnoredDir(name) {
				below = append(below, path.Join(dir, name))
			}
		case strings.HasPrefix(name, ".#"), strings.HasPrefix(name, "._"):
			// Emacs's locks and macOS's attribute files end as the real file does.
		case !strings.HasSuffix(name, ".go"):
			if own {
				t.Files = append(t.Files, path.Join(dir, name))
			}
		case name[0] != '.' && name[0] != '_':
			pkg.Files = append(pkg.Files, &File{Path: filepath.Join(pkg.Dir, name)})
		}
	}
	if len(pkg.Files) > 0 {
		t.Packages = append(t.Packages, pkg)
		t.byImportPath[pkg.ImportPath] = pkg
	}
	for _, dir := range below {
		t.walk(module, dir)
	}
}

// IsIgnoredDir reports whether a directory of this name holds none of a module's own packages.
func IsIgnoredDir(name string) bool {
	return name[0] == '.' || name[0] == '_' || name == "vendor" || name == "testdata" || name == "node_modules"
}

// Package returns the package with an import path, or nil if it is not on the disk here.
func (t *Tree) Package(importPath string) *Package { return t.byImportPath[importPath] }

// Own returns the packages of the module itself.
func (t *Tree) Own() []*Package {
	return slices.DeleteFunc(slices.Clone(t.Packages), func(pkg *Package) bool { return pkg.Module != t.Module })
}

// Buildable returns those that may be the project's programs: its own, and those of the modules below cmd that build on it.
func (t *Tree) Buildable() []*Package {
	return slices.DeleteFunc(slices.Clone(t.Packages), func(pkg *Package) bool {
		return pkg.Module != t.Module && !slices.ContainsFunc(t.satellites, func(m *Module) bool { return m.Dir == pkg.Module.Dir })
	})
}

// Locate returns the directory in which the go command builds the package of a pattern, and its pattern from there.
func (t *Tree) Locate(pattern string) (dir, within string) {
	for _, m := range t.satellites {
		if rest, below := strings.CutPrefix(pattern+"/", "./"+t.Rel(m.Dir)+"/"); below && !slices.Contains(t.Module.LocalDependencies(), m.Dir) {
			return m.Dir, strings.TrimSuffix("./"+rest, "/")
		}
	}
	return t.Module.Dir, pattern
}

// Reach returns files, then the files of the local packages that they import, directly or not, nearest first.
// Tests and files that the tags exclude are not followed.
func (t *Tree) Reach(files []*File, tags []string) []*File {
	reached := slices.Clone(files)
	seen := map[*Package]bool{}
	for i := 0; i < len(reached); i++ {
		for _, imported := range reached[i].Imports {
			if pkg := t.Package(imported.Path); pkg != nil && !seen[pkg] {
				seen[pkg] = true
				reached = append(reached, pkg.Built(tags)...)
			}
		}
	}
	return reached
}

// Built returns the files that `go build` compiles with the given tags.
func (p *Package) Built(tags []string) []*File {
	return slices.DeleteFunc(slices.Clone(p.Files), func(file *File) bool { return file.IsTest() || !file.Builds(tags) })
}

// Rel returns a path from the module's directory, as messages show it.
func (t *Tree) Rel(path string) string {
	if rel, err := filepath.Rel(t.Module.Dir, path); err == nil {
		return filepath.ToSlash(rel)
	}
	return path
}

// Pattern returns how the go command names a package from the module's directory: "." or "./cmd".
func (t *Tree) Pattern(pkg *Package) string {
	rel := t.Rel(pkg.Dir)
	if rel == "." || strings.HasPrefix(rel, "..") {
		return rel
	}
	return "./" + rel
}
