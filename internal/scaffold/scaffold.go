// Package scaffold writes a new operator from one of the embedded templates, and adds APIs,
// webhooks and the test helper to an existing one.
package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/templates"
)

// The defaults of Options.
const (
	DefaultTemplate = "markdownview"
	DefaultDomain   = "example.com"
)

// DefaultModule returns the module path that an operator of that name has unless another is chosen.
func DefaultModule(name string) string { return DefaultDomain + "/" + name }

// Options choose a template and the names to write it with.
type Options struct {
	Template string
	// Name is the operator's, and begins those of its namespace and objects. By default it is the directory's.
	Name string
	// Module is the path of the Go module. By default it ends in Name.
	Module string
	// Domain is what the API groups end in.
	Domain string
}

type file struct {
	path    string
	content []byte
}

// Write creates the project in dir, which may hold other files. It replaces none of them, and takes
// back what it wrote if it cannot finish.
func Write(ctx context.Context, dir string, options Options) error {
	options.Name = cmp.Or(options.Name, nameOf(dir), options.Template)
	if options.Module != "" && baseOf(options.Template) == templates.SDK {
		return failure.Hint(failure.Usage("the template %s has no Go module", options.Template), "leave out --module")
	}
	options.Module = cmp.Or(options.Module, DefaultModule(options.Name))
	if err := options.check(); err != nil {
		return err
	}
	files, err := render(options)
	if err != nil {
		return err
	}
	if err := checkVacant(dir, files); err != nil {
		return failure.Hint(err, "name a new directory: ctrldev init DIR")
	}
	_, err = createAll(ctx, dir, files)
	return failure.Hint(err, "choose a directory that you can write to")
}

// createAll writes all of the files or none, and returns a function that removes them again.
func createAll(ctx context.Context, dir string, files []file) (remove func(), err error) {
	var created []string
	remove = func() {
		for _, path := range slices.Backward(created) {
			_ = os.Remove(path)
		}
	}
	for _, file := range files {
		if err = ctx.Err(); err == nil {
			err = create(filepath.Join(dir, file.path), file.content, &created)
		}
		if err != nil {
			remove()
			return nil, err
		}
	}
	return remove, nil
}

func checkVacant(dir string, files []file) error {
	var taken []string
	for _, file := range files {
		if _, err := os.Lstat(filepath.Join(dir, file.path)); err == nil {
			taken = append(taken, file.path)
		} else if errors.Is(err, syscall.ENOTDIR) {
			return fmt.Errorf("a file is in the way of %s", filepath.Join(dir, file.path))
		}
	}
	if len(taken) == 0 {
		return nil
	}
	const shown = 3
	list := strings.Join(taken[:min(len(taken), shown)], ", ")
	if len(taken) > shown {
		list += fmt.Sprintf(" and %d more", len(taken)-shown)
	}
	return fmt.Errorf("nothing is ever overwritten, and %s already has %s", dir, list)
}

// create writes a file that does not exist yet, and adds it and its new parents to created.
func create(path string, content []byte, created *[]string) error {
	if err := createDir(filepath.Dir(path), created); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	*created = append(*created, path)
	_, err = out.Write(content)
	return errors.Join(err, out.Close())
}

func createDir(dir string, created *[]string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := createDir(filepath.Dir(dir), created); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	*created = append(*created, dir)
	return nil
}
