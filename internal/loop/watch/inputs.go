package watch

import (
	gobuild "go/build"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Inputs are the files that some Go packages are built from, apart from the standard library and the module cache.
type Inputs struct {
	root        string
	tests       bool
	context     gobuild.Context
	byDir       map[string]*goPackage
	moduleFiles map[string]bool
	// unknown is set when go list could not run, as with a broken go.mod. Any Go file may then matter.
	unknown bool
}

// Set returns what to watch: the whole project, and the inputs outside it.
func (in *Inputs) Set() Set {
	set := Set{Trees: []string{in.root}, Paths: slices.Sorted(maps.Keys(in.moduleFiles))}
	project := newScope(set)
	for dir, p := range in.byDir {
		// Leaving out what the tree covers keeps the set the same across most edits.
		if !project.inTree(dir) {
			set.Paths = append(set.Paths, dir)
		}
		for _, pattern := range slices.Concat(p.EmbedPatterns, in.testPatterns(p)) {
			base := filepath.Join(dir, strings.TrimPrefix(pattern, "all:"))
			for len(base) > len(dir) && strings.ContainsAny(base[len(dir):], `*?[\`) {
				base = filepath.Dir(base)
			}
			if !project.inTree(base) {
				set.Trees = append(set.Trees, base)
			}
		}
	}
	return set
}

// Contains says whether the build reads path, or would if it existed.
func (in *Inputs) Contains(path string) bool {
	if in.moduleFiles[path] || in.unknown && in.isSource(path) {
		return true
	}
	code, tests := in.readers(path)
	return len(code)+len(tests) > 0
}

// Stale says whether the changed files may have altered what the inputs are. It runs no command.
func (in *Inputs) Stale(changed []string) bool {
	checked := map[string]bool{}
	for _, path := range changed {
		dir := filepath.Dir(path)
		if in.moduleFiles[path] {
			return true
		}
		if checked[dir] || !in.isSource(path) {
			continue
		}
		checked[dir] = true
		// A package that was not there before may match the patterns of the tests.
		if p := in.byDir[dir]; in.unknown || p == nil && in.tests && isTest(path) || p != nil && !in.unchanged(p) {
			return true
		}
	}
	return false
}

// AffectedTests returns the import paths of the packages whose tests read one of the changed files,
// as code, as an embedded file or in their testdata. It is for the result of GoTestInputs.
func (in *Inputs) AffectedTests(changed []string) []string {
	rebuilt, retested := map[string]bool{}, map[*goPackage]bool{}
	all := slices.ContainsFunc(changed, func(path string) bool { return in.moduleFiles[path] })
	for _, path := range changed {
		code, tests := in.readers(path)
		for _, p := range code {
			rebuilt[p.ImportPath] = true
		}
		for _, p := range tests {
			retested[p] = true
		}
	}
	importsRebuilt := func(imports ...[]string) bool {
		return slices.ContainsFunc(slices.Concat(imports...), func(path string) bool { return rebuilt[path] })
	}
	for before := 0; before != len(rebuilt); {
		before = len(rebuilt)
		for _, p := range in.byDir {
			if importsRebuilt(p.Imports) {
				rebuilt[p.ImportPath] = true
			}
		}
	}
	var affected []string
	for _, p := range in.byDir {
		if in.tested(p) && len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 &&
			(all || retested[p] || rebuilt[p.ImportPath] || importsRebuilt(p.TestImports, p.XTestImports)) {
			affected = append(affected, p.ImportPath)
		}
	}
	slices.Sort(affected)
	return affected
}

// readers returns the packages whose code is built from path, and those of which only the tests read it.
func (in *Inputs) readers(path string) (code, tests []*goPackage) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		p := in.byDir[dir]
		if p == nil {
			continue
		}
		name := path[len(dir)+1:]
		source := name == filepath.Base(path) && in.isSource(path)
		switch {
		case source && !isTest(name), name == "default.pgo", embeds(p.EmbedPatterns, name):
			code = append(code, p)
		case in.tested(p) && (source || strings.HasPrefix(name, "testdata/") || embeds(in.testPatterns(p), name)):
			tests = append(tests, p)
		}
	}
	return code, tests
}

func (in *Inputs) tested(p *goPackage) bool { return in.tests && !p.DepOnly }

func (in *Inputs) testPatterns(p *goPackage) []string {
	if !in.tested(p) {
		return nil
	}
	return slices.Concat(p.TestEmbedPatterns, p.XTestEmbedPatterns)
}

// unchanged says that p still imports and embeds what it did.
func (in *Inputs) unchanged(p *goPackage) bool {
	now, err := in.context.ImportDir(p.Dir, 0)
	if err != nil || !slices.Equal(now.Imports, p.Imports) || !slices.Equal(now.EmbedPatterns, p.EmbedPatterns) {
		return false
	}
	return !in.tested(p) || slices.Equal(
		slices.Concat(now.TestGoFiles, now.XTestGoFiles, now.TestImports, now.XTestImports, now.TestEmbedPatterns, now.XTestEmbedPatterns),
		slices.Concat(p.TestGoFiles, p.XTestGoFiles, p.TestImports, p.XTestImports, p.TestEmbedPatterns, p.XTestEmbedPatterns))
}

func (in *Inputs) isSource(path string) bool {
	if isHidden(filepath.Base(path)) || isTest(path) && !in.tests {
		return false
	}
	return slices.Contains([]string{".go", ".s", ".S", ".c", ".h", ".cc", ".cpp", ".syso"}, filepath.Ext(path))
}

func isTest(path string) bool { return strings.HasSuffix(path, "_test.go") }

// isHidden says that the go command passes over a file of this name.
func isHidden(name string) bool { return name[0] == '.' || name[0] == '_' }

// embeds says whether a go:embed pattern takes in the file at name, relative to the package.
func embeds(patterns []string, name string) bool {
	for _, pattern := range patterns {
		pattern, all := strings.CutPrefix(pattern, "all:")
		for prefix := name; prefix != "."; prefix = filepath.Dir(prefix) {
			if matched, _ := filepath.Match(pattern, prefix); matched {
				return true
			}
			if !all && isHidden(filepath.Base(prefix)) {
				break
			}
		}
	}
	return false
}
