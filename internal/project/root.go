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
)

// FindRoot returns the directory of the operator's module that dir is in, with links resolved.
// From a module that merely serves an operator around it, such as its API or its tools, that is the operator's.
func FindRoot(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	modules := enclosingModules(dir)
	if len(modules) == 0 {
		return "", outsideProject(dir)
	}
	if len(modules) > 1 {
		if i := slices.IndexFunc(modules, isOperator); i >= 0 {
			return modules[i], nil
		}
	}
	return modules[0], nil
}

// enclosingModules lists them from the innermost, as far as the top of its git repository.
func enclosingModules(dir string) []string {
	var modules []string
	for ; ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "go.mod")) {
			modules = append(modules, dir)
		}
		if dir == filepath.Dir(dir) || len(modules) > 0 && exists(filepath.Join(dir, ".git")) {
			return modules
		}
	}
}

func isOperator(dir string) bool {
	if config.File(dir) != "" || exists(filepath.Join(dir, "PROJECT")) {
		return true
	}
	tree, err := gosource.Scan(context.Background(), dir, nil)
	return err == nil && slices.ContainsFunc(mainPackages(tree, nil), func(main mainPackage) bool { return main.strength >= runsInformers })
}

func outsideProject(dir string) error {
	err := fmt.Errorf("%s is not in a Go module: there is no go.mod here or above", dir)
	var below []string
	if exists(filepath.Join(dir, ".git")) {
		for _, pattern := range []string{"*", "*/*"} {
			matches, _ := fs.Glob(os.DirFS(dir), pattern+"/go.mod")
			for _, match := range matches {
				below = append(below, filepath.Dir(match))
			}
		}
	}
	if len(below) > 0 {
		return failure.Hint(err, "change to the operator's module, or name it with -C; below here are %s", list(below))
	}
	return failure.Hint(err, "change to an operator's repository, name one with -C, or start one with `ctrldev init`")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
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
