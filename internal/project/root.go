package project

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/sdk"
)

// FindRoot returns the directory of the operator that dir is in, with links resolved.
// From a module that merely serves an operator around it, such as its API or its tools, that is the operator's.
func FindRoot(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	inRepository, above := enclosingDirs(dir)
	var roots []string
	for i, dir := range inRepository {
		if IsGo(dir) || isMarked(dir) && (!slices.ContainsFunc(inRepository[i+1:], IsGo) || standsApart(dir)) {
			roots = append(roots, dir)
		}
	}
	if len(above) == 0 {
		// Without a repository, a Dockerfile further up may be of anything.
		inRepository = inRepository[:1]
	}
	if i := slices.IndexFunc(inRepository, isOnlyDockerfile); len(roots) == 0 && i >= 0 {
		return inRepository[i], nil
	}
	if i := slices.IndexFunc(above, IsGo); len(roots) == 0 && i >= 0 {
		return above[i], nil
	}
	if len(roots) == 0 {
		return "", outsideProject(dir)
	}
	if len(roots) > 1 {
		if i := slices.IndexFunc(roots, isOperator); i >= 0 {
			return roots[i], nil
		}
	}
	return roots[0], nil
}

// enclosingDirs lists them from dir outwards: those as far as the top of its git repository, and the rest.
func enclosingDirs(dir string) (inRepository, above []string) {
	all := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		all = append(all, filepath.Dir(dir))
	}
	if top := slices.IndexFunc(all, func(dir string) bool { return exists(filepath.Join(dir, ".git")) }); top >= 0 {
		return all[:top+1], all[top+1:]
	}
	return all, nil
}

// IsGo reports whether the project at root is a Go module.
func IsGo(root string) bool { return exists(filepath.Join(root, "go.mod")) }

// isMarked is true of a directory with a file that only an operator has. On macOS, a directory project would pass for PROJECT.
func isMarked(dir string) bool {
	return config.File(dir) != "" || isFile(filepath.Join(dir, "PROJECT")) || sdk.HasWatches(dir)
}

var stockLayout = regexp.MustCompile(`(helm|ansible)\.sdk\.operatorframework\.io`)

// standsApart reports whether a marked directory within a Go module is an operator in another language, and not a part of that module.
func standsApart(dir string) bool {
	if settings, _ := config.Load(dir); len(settings.Managers) > 0 && settings.Managers[0].Unnamed() {
		return true
	}
	if layout, err := manifest.ReadText(filepath.Join(dir, "PROJECT")); err == nil && !stockLayout.Match(layout) {
		return false
	}
	return !hasGoCode(dir)
}

// hasGoCode does not count tests, tools and other modules.
func hasGoCode(dir string) (found bool) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case name == ".":
		case entry.IsDir() && (gosource.IsIgnoredDir(entry.Name()) || asidePath.MatchString(name) || IsGo(filepath.Join(dir, name))):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// isOnlyDockerfile is false where the Dockerfile may well build a project that is further down.
func isOnlyDockerfile(dir string) bool {
	return (isFile(filepath.Join(dir, "Dockerfile")) || isFile(filepath.Join(dir, "Containerfile"))) &&
		!slices.ContainsFunc(rootsBelow(dir), func(root string) bool { return !asidePath.MatchString(root) })
}

func rootsBelow(dir string) (below []string) {
	for _, pattern := range []string{"*", "*/*"} {
		for _, name := range []string{"go.mod", sdk.WatchesFile, config.FileName} {
			matches, _ := fs.Glob(os.DirFS(dir), pattern+"/"+name)
			for _, match := range matches {
				if name == sdk.WatchesFile && !sdk.HasWatches(filepath.Join(dir, filepath.Dir(match))) {
					continue
				}
				if !slices.Contains(below, filepath.Dir(match)) && !gosource.IsIgnoredDir(strings.Split(match, "/")[0]) {
					below = append(below, filepath.Dir(match))
				}
			}
		}
	}
	return below
}

func isOperator(dir string) bool {
	if isMarked(dir) {
		return true
	}
	tree, err := gosource.Scan(context.Background(), dir, nil)
	return err == nil && slices.ContainsFunc(mainPackages(tree, nil), func(main mainPackage) bool { return main.strength >= runsInformers })
}

func outsideProject(dir string) error {
	err := fmt.Errorf("%s is not in an operator's project: there is no go.mod, %s, PROJECT or %s here or above", dir, sdk.WatchesFile, config.FileName)
	var below []string
	if exists(filepath.Join(dir, ".git")) || isFile(filepath.Join(dir, "Dockerfile")) {
		below = rootsBelow(dir)
	}
	if len(below) > 0 {
		return failure.Hint(err, "change to the operator's directory, or name it with -C; below here are %s", list(below))
	}
	return failure.Hint(err, "change to an operator's repository, name one with -C, or start one with `ctrldev init`")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// list joins the first few names for a message.
func list(names []string) string {
	const shown = 6
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// resolveLinks returns path as it is if it does not exist.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
