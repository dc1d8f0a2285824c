// Package repo_test checks the repository itself against what its documents say.
package repo_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/ctrldev/ctrldev/"

var repository = os.DirFS("../..")

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// layers returns the row, from the top, of each package in the table of docs/architecture.md.
func layers(t *testing.T) map[string]int {
	t.Helper()
	_, table, _ := strings.Cut(read(t, "docs/architecture.md"), "| layer |")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]int{}
	for row, line := range strings.Split(table, "\n")[1:] {
		for _, name := range regexp.MustCompile("`([a-z/]+)`").FindAllStringSubmatch(strings.Split(line, "|")[2], -1) {
			rows[name[1]] = row
		}
	}
	return rows
}

// rowOf returns the row of the nearest listed directory that holds a path of the repository.
func rowOf(rows map[string]int, name string) (row int, listed bool) {
	for ; name != "." && !listed; name = path.Dir(name) {
		if below, internal := strings.CutPrefix(name, "internal/"); internal {
			row, listed = rows[below]
		}
	}
	return row, listed
}

func TestImportsPointDown(t *testing.T) {
	rows := layers(t)
	for name := range rows {
		if _, err := fs.Stat(repository, "internal/"+name); err != nil {
			t.Errorf("docs/architecture.md lists a package that is gone: %v", err)
		}
	}
	err := fs.WalkDir(repository, "internal", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") || strings.Contains(file, "/testdata/") {
			return err
		}
		from, listed := rowOf(rows, file)
		if !listed {
			t.Errorf("docs/architecture.md does not list %s", path.Dir(file))
			return fs.SkipDir
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, read(t, file), parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			to, listed := rowOf(rows, imported)
			if ours && (listed && to < from || imported == "internal/tools" || !listed && imported != "templates") {
				t.Errorf("%s imports %s, which is above it in docs/architecture.md", file, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
