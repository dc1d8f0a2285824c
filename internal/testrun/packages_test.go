package testrun

import (
	"path/filepath"
	"testing"

	"github.com/ctrldev/ctrldev/internal/state"
)

func TestPackageOutsideItsWorkspaceIsNotFound(t *testing.T) {
	t.Setenv("GOWORK", "")
	root := writeFiles(t, map[string]string{
		"go.work":    "go 1.24\n\nuse ./app\n",
		"app/go.mod": "module app\n\ngo 1.24\n\nrequire example.com/lib v0.0.0\n\nreplace example.com/lib => ../old\n",
		"old/go.mod": "module example.com/lib\n", "old/a/a.go": "package a\n",
		"lib/go.mod": "module example.com/lib\n", "lib/a/a.go": "package a\n",
	})
	r := &Runner{opts: Options{Dir: filepath.Join(root, "lib")}}
	if packages, err := r.listPackages(t.Context(), []string{"./a"}); err == nil {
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
