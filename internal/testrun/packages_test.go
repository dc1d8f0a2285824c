package testrun

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/source"
	"github.com/ctrldev/ctrldev/internal/state"
)

func TestNamedPackagesAgreeWithTheGoCommand(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"go.mod": "module example.com/m\n", "m.go": "package m\n", "a/a.go": "package a\n", "a/b/b_test.go": "package b\n",
		"a/fmt/fmt.go": "package fmt\n", "tagged/t.go": "//go:build slow\n\npackage tagged\n",
		"a/testdata/d.go": "package d\n", "nested/go.mod": "module nested\n", "nested/n.go": "package nested\n",
	} {
		if err := state.WriteFile(filepath.Join(root, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tree, err := source.Scan(t.Context(), root, nil)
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
