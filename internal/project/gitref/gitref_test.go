package gitref

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/state"
)

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	settings := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false", "-c", "protocol.file.allow=always"}
	output, err := git(t.Context(), dir, append(settings, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func commit(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := state.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, dir, "init", "--quiet")
	run(t, dir, "add", "--all")
	run(t, dir, "commit", "--quiet", "--message", text)
}

// everyFile is the content of a directory, with that of .git.
func everyFile(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path)
		files[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestExport(t *testing.T) {
	origin, library := filepath.Join(t.TempDir(), "my repo"), t.TempDir()
	commit(t, library, "lib.txt", "library")
	commit(t, origin, "README", "first")
	run(t, origin, "tag", "v0")
	run(t, origin, "submodule", "--quiet", "add", library, "library")
	commit(t, origin, "operator/main.txt", "released")
	run(t, origin, "tag", "v1")
	commit(t, origin, "operator/main.txt", "later")
	shallow, linked := filepath.Join(t.TempDir(), "shallow"), filepath.Join(t.TempDir(), "linked")
	run(t, origin, "clone", "--quiet", "--depth=2", "file://"+origin, shallow)
	run(t, origin, "worktree", "add", "--quiet", "--detach", linked)
	// As under a hook.
	t.Setenv("GIT_DIR", filepath.Join(origin, ".git"))

	for _, top := range []string{origin, shallow, linked} {
		before := everyFile(t, origin)
		c, err := Resolve(t.Context(), filepath.Join(top, "operator"), "v1")
		if err != nil {
			t.Fatal(err)
		}
		root, err := c.Export(t.Context(), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		if text, err := os.ReadFile(filepath.Join(root, "main.txt")); string(text) != "released" {
			t.Errorf("%s: got %q, %v", top, text, err)
		}
		if _, err := os.Stat(filepath.Join(root, "../library/lib.txt")); (err == nil) != (top == origin) {
			t.Errorf("%s: the submodule: %v", top, err)
		}
		if version := run(t, root, "describe", "--tags", "--dirty"); version != "v1" {
			t.Errorf("%s: the checkout is %s", top, version)
		}
		if !maps.Equal(before, everyFile(t, origin)) {
			t.Errorf("%s: the repository has changed", top)
		}
	}

	for ref, want := range map[string]string{"v9": "no commit", "--all": "no commit", "v1:README": "no commit", "v0": "no directory operator/"} {
		if _, err := Resolve(t.Context(), filepath.Join(origin, "operator"), ref); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", ref, err, want)
		}
	}
	if _, err := Resolve(t.Context(), t.TempDir(), "v1"); !strings.Contains(fmt.Sprint(err), "not in a git repository") {
		t.Errorf("got %v", err)
	}
}
