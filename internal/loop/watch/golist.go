package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	gobuild "go/build"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

const listFields = "Dir,ImportPath,Standard,DepOnly,ForTest,Module,Imports,TestImports,XTestImports," +
	"EmbedPatterns,TestEmbedPatterns,XTestEmbedPatterns,TestGoFiles,XTestGoFiles"

// goPackage is a package as `go list` describes it.
type goPackage struct {
	Dir, ImportPath, ForTest                             string
	Standard, DepOnly                                    bool
	Module                                               *goModule
	Imports, TestImports, XTestImports                   []string
	EmbedPatterns, TestEmbedPatterns, XTestEmbedPatterns []string
	TestGoFiles, XTestGoFiles                            []string
}

type goModule struct {
	Path, Version, Dir, GoMod string
	Replace                   *goModule
}

// editable says that the package is not in the standard library or the module cache.
func (p *goPackage) editable() bool {
	if p.Standard || p.Module == nil {
		return !p.Standard
	}
	vendored := p.Module.Dir == ""
	return vendored || p.Module.Version == "" || p.Module.Replace != nil && p.Module.Replace.Version == ""
}

// GoInputs finds what the build of pkg for platform reads. Broken code is no error: the compiler will explain it.
func GoInputs(ctx context.Context, root, pkg string, tags []string, platform build.Platform) (*Inputs, error) {
	return list(ctx, root, []string{pkg}, tags, platform, false)
}

// GoTestInputs finds what the tests of the packages that match patterns read.
func GoTestInputs(ctx context.Context, root string, patterns, tags []string) (*Inputs, error) {
	return list(ctx, root, patterns, tags, build.Host(), true)
}

func list(ctx context.Context, root string, patterns, tags []string, platform build.Platform, tests bool) (*Inputs, error) {
	in := &Inputs{
		root: root, tests: tests, context: gobuild.Default,
		byDir: map[string]*goPackage{}, moduleFiles: map[string]bool{},
	}
	in.context.GOOS, in.context.GOARCH, in.context.BuildTags, in.context.CgoEnabled = platform.OS, platform.Arch, tags, false
	in.addModule(root)
	in.addWorkspace()

	args := []string{"list", "-e", "-deps", "-buildvcs=false", "-pgo=off", "-json=" + listFields, fmt.Sprintf("-test=%t", tests)}
	if len(tags) > 0 {
		args = append(args, "-tags="+strings.Join(tags, ","))
	}
	output, err := proc.Output(build.UsersGo(ctx, root, platform, slices.Concat(args, []string{"--"}, patterns)...))
	if exit := (*exec.ExitError)(nil); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if errors.As(err, &exit) {
		in.unknown = true
		return in, nil
	} else if err != nil {
		return nil, err
	}

	var missing []*goPackage
	modules := map[string]string{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		p := &goPackage{}
		if err := decoder.Decode(p); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		in.context.CgoEnabled = in.context.CgoEnabled || p.ImportPath == "runtime/cgo"
		switch {
		case !p.editable():
		case p.Dir == "":
			missing = append(missing, p)
		default:
			in.addPackage(p)
			if p.Module != nil && p.Module.Dir != "" {
				modules[p.Module.Path] = p.Module.Dir
				in.addModule(p.Module.Dir)
			}
		}
	}
	for _, p := range missing {
		in.addMissing(p, modules)
	}
	return in, nil
}

func (in *Inputs) addPackage(p *goPackage) {
	// With -test a package is listed again for each test that recompiles it, and so is the test's generated main.
	// The first entry is the plain one, unless only a test imports it.
	if in.byDir[p.Dir] != nil {
		return
	}
	p.ImportPath, _, _ = strings.Cut(p.ImportPath, " ")
	for i := range p.Imports {
		p.Imports[i], _, _ = strings.Cut(p.Imports[i], " ")
	}
	in.byDir[p.Dir] = p
}

// addMissing records where an imported package that does not exist yet will be.
func (in *Inputs) addMissing(p *goPackage, modules map[string]string) {
	if gobuild.IsLocalImport(p.ImportPath) {
		in.addPackage(&goPackage{ImportPath: p.ImportPath, Dir: filepath.Join(in.root, p.ImportPath), DepOnly: true})
	}
	for module, dir := range modules {
		if rest, ok := strings.CutPrefix(p.ImportPath+"/", module+"/"); ok {
			in.addPackage(&goPackage{ImportPath: p.ImportPath, Dir: filepath.Join(dir, rest), DepOnly: true})
		}
	}
}

func (in *Inputs) addModule(dir string) {
	in.moduleFiles[filepath.Join(dir, "go.mod")] = true
	in.moduleFiles[filepath.Join(dir, "go.sum")] = true
	if dir == in.root {
		in.moduleFiles[filepath.Join(dir, "vendor", "modules.txt")] = true
	}
}

// addWorkspace adds go.work, and its modules, each of which has a say in which versions are built.
func (in *Inputs) addWorkspace() {
	if os.Getenv("GOWORK") == "off" {
		return
	}
	in.moduleFiles[filepath.Join(in.root, "go.work")] = true
	work := gosource.WorkspaceFile(in.root)
	if work == "" {
		return
	}
	for _, file := range []string{work, work + ".sum", filepath.Join(filepath.Dir(work), "vendor", "modules.txt")} {
		in.moduleFiles[file] = true
	}
	if module, err := gosource.ReadModule(in.root); err == nil {
		for _, dir := range module.LocalDependencies() {
			in.addModule(dir)
		}
	}
}
