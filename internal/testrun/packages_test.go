package testrun

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
)

func TestNamedPackagesAgreeWithTheGoCommand(t *testing.T) {
	root := writeFiles(t, map[string]string{
		"go.mod": "module example.com/m\n", "m.go": "package m\n", "a/a.go": "package a\n", "a/b/b_test.go": "package b\n",
		"a/fmt/fmt.go": "package fmt\n", "tagged/t.go": "//go:build slow\n\npackage tagged\n",
		"a/testdata/d.go": "package d\n", "nested/go.mod": "module nested\n", "nested/n.go": "package nested\n",
	})
	tree, err := gosource.Scan(t.Context(), root, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := &Runner{opts: Options{Dir: filepath.Join(root, "a")}}
	for patterns, known := range map[string]bool{
		".": true, "..": true, "./b/": true, "example.com/m/a/b ./b .": true,
		"fmt": false, "b": false, "../tagged": false, "./testdata": false, "../nested": false, "./b ./nowhere": false, "a.go": false,
	} {
		names := strings.Fields(patterns)
		got, all := namedPackages(tree, r.opts.Dir, names, nil)
		if all != known {
			t.Errorf("%s: found without the go command: %v", patterns, all)
		}
		if !all {
			continue
		}
		if want, err := r.listPackages(t.Context(), names); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, but the go command gives %v, %v", patterns, got, want, err)
		}
	}
}

func TestPackageOutsideItsWorkspaceIsNotFound(t *testing.T) {
	t.Setenv("GOWORK", "")
	root := writeFiles(t, map[string]string{
		"go.work":    "go 1.24\n\nuse ./app\n",
		"app/go.mod": "module app\n\ngo 1.24\n\nrequire example.com/lib v0.0.0\n\nreplace example.com/lib => ../old\n",
		"old/go.mod": "module example.com/lib\n", "old/a/a.go": "package a\n",
		"lib/go.mod": "module example.com/lib\n", "lib/a/a.go": "package a\n",
	})
	r := &Runner{opts: Options{Dir: filepath.Join(root, "lib")}}
	scan := func() (*gosource.Tree, error) { return gosource.Scan(t.Context(), r.opts.Dir, nil) }
	if packages, err := r.findPackages(t.Context(), []string{"./a"}, scan); err == nil {
		t.Errorf("found %v, for which go test would run the other copy", packages)
	}
}

func writeFiles(t *testing.T, files map[string]string) (root string) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		if err := state.WriteFile(filepath.Join(root, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}
