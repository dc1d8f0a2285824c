package testrun

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

type listedPackage struct{ ImportPath, Dir string }

// findPackages returns the packages that the patterns match. Asking the go command takes a tenth of a second,
// which is spared when each pattern names one of the module's packages.
func (r *Runner) findPackages(ctx context.Context, patterns []string, scan func() (*gosource.Tree, error)) ([]listedPackage, error) {
	// With any of these, an import path may lead elsewhere than go.mod says.
	redirected := gosource.WorkspaceFile(r.opts.Dir) != "" || r.ambient.with(r.flags).has("modfile", "overlay")
	if redirected || strings.Contains(strings.Join(patterns, " "), "...") {
		return r.listPackages(ctx, patterns)
	}
	tree, err := scan()
	if err != nil {
		return nil, err
	}
	if packages, all := namedPackages(tree, r.opts.Dir, patterns, r.tags); all {
		return packages, nil
	}
	return r.listPackages(ctx, patterns)
}

// namedPackages looks each name up as an import path, or as a directory from base, among the module's packages that build.
func namedPackages(tree *gosource.Tree, base string, names, tags []string) (packages []listedPackage, all bool) {
	own := tree.Own()
	for _, name := range names {
		i := slices.IndexFunc(own, func(pkg *gosource.Package) bool {
			return pkg.ImportPath == name || build.IsLocalImport(name) && pkg.Dir == filepath.Join(base, name)
		})
		if i < 0 || !slices.ContainsFunc(own[i].Files, func(file *gosource.File) bool { return file.Builds(tags) }) {
			return nil, false
		}
		if pkg := (listedPackage{own[i].ImportPath, own[i].Dir}); !slices.Contains(packages, pkg) {
			packages = append(packages, pkg)
		}
	}
	return packages, true
}

func (r *Runner) listPackages(ctx context.Context, patterns []string) ([]listedPackage, error) {
	args := []string{"list", "-e", "-find", "-json=ImportPath,Dir", "-tags=" + strings.Join(r.tags, ",")}
	for _, name := range []string{"mod", "modfile", "overlay"} {
		if value := r.flags.value(name); value != "" {
			args = append(args, "-"+name+"="+value)
		}
	}
	output, err := proc.Output(r.goCommand(ctx, append(append(args, "--"), patterns...)...))
	if err != nil {
		return nil, goError(err)
	}
	var packages []listedPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var pkg listedPackage
		if err := decoder.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("reading what go list printed: %w", err)
		}
		if pkg.Dir == "" || !isDir(pkg.Dir) {
			return nil, failure.Hint(failure.Usage("there is no package %s", pkg.ImportPath), "name packages as for go test, and put its flags after --")
		}
		// A directory whose files all need a tag may come back under the name that it was asked for by.
		if !strings.HasPrefix(pkg.ImportPath, ".") {
			packages = append(packages, pkg)
		}
	}
	return packages, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
