package fixedpath_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/runner/host/fixedpath"
	"github.com/ctrldev/ctrldev/internal/state"
)

func TestView(t *testing.T) {
	if err := proc.Run(proc.Command(t.Context(), "unshare", "--map-root-user", "--mount", "true")); err != nil {
		t.Skipf("this system has no user namespaces: %v", err)
	}
	launcher, err := fixedpath.Launcher(t.Context(), state.HomeAt(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	tree, machine := t.TempDir(), t.TempDir()
	files := map[string]string{
		tree + "/var/run/ctrldev-test/namespace": "below-a-link ",
		tree + "/ctrldev-test.yaml":              "in-the-root ",
		tree + machine + "/replaced/file":        "replaced ",
		machine + "/replaced/file":               "hidden ",
		machine + "/sibling/file":                "kept ",
	}
	for i := range 300 {
		files[fmt.Sprintf("%s/crowd-%d/file", machine, i)] = "linked "
	}
	for path, text := range files {
		if err := state.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	view := fixedpath.View{Launcher: launcher, Stage: t.TempDir(), Tree: tree, Paths: []string{"/var/run/ctrldev-test", "/ctrldev-test.yaml", machine + "/replaced"}}
	if err := view.Check(t.Context()); err != nil {
		t.Fatal(err)
	}
	cmd := proc.Command(t.Context(), "sh", "-ec", `
cat /var/run/ctrldev-test/namespace /ctrldev-test.yaml "$0/replaced/file" "$0/sibling/file" crowd-7/file
id -u
grep CapAmb /proc/self/status
echo written >/var/run/ctrldev-test/new`, machine)
	cmd.Dir = machine
	view.Apply(cmd)
	got, err := proc.Output(cmd)
	if want := fmt.Sprintf("below-a-link in-the-root replaced kept linked %d\nCapAmb:\t0000000000000000\n", os.Getuid()); err != nil || string(got) != want {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
	if _, err := os.Stat(filepath.Join(tree, "var/run/ctrldev-test/new")); err != nil {
		t.Errorf("a file written in the view is not in the tree: %v", err)
	}
	if _, err := os.Lstat("/var/run/ctrldev-test"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the view reached the machine: %v", err)
	}
}
