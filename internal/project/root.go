package project

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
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
	roots := slices.DeleteFunc(slices.Clone(inRepository), func(dir string) bool { return !isRoot(dir) })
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

func isRoot(dir string) bool { return IsGo(dir) || isMarked(dir) }

// isMarked is true of a directory with a file that only an operator has. On macOS, a directory project would pass for PROJECT.
func isMarked(dir string) bool {
	return config.File(dir) != "" || isFile(filepath.Join(dir, "PROJECT")) || isFile(filepath.Join(dir, sdk.WatchesFile))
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
