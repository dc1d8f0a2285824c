package build_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/build/divert"
	"github.com/ctrldev/ctrldev/internal/state"
)

func writeFiles(t *testing.T, files map[string]string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, text := range files {
		if err := state.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestManagerOnHostFindsFixedPaths(t *testing.T) {
	root := writeFiles(t, map[string]string{
		"go.mod":     "module example.com/m\n\ngo 1.16\n",
		"lib/lib.go": "package lib\n\nimport \"os\"\n\nvar Early, _ = os.ReadFile(\"/c/file\")\n",
		"cmd/main.go": `package main

import (
	"fmt"
	"os"
	"path/filepath"

	"example.com/m/lib"
)

var strings, sync, syscall int

func main() {
	name, _ := os.Hostname()
	listed, _ := filepath.Glob("/c/*")
	_, beside := os.Stat("/cc/file")
	_, invalid := os.Stat("/c/\x00")
	aliased, _ := os.ReadFile("/alias/file")
	fmt.Print(string(lib.Early), " ", string(aliased), " ", name, " ", listed, os.IsNotExist(beside), invalid != nil)
}
`,
	})
	tree := writeFiles(t, map[string]string{"c/file": "mounted", "cc/file": "not mounted"})
	link := filepath.Join(t.TempDir(), "a link")
	if err := os.Symlink(root, link); err != nil {
		t.Fatal(err)
	}
	for name, opts := range map[string]build.Options{"stripped": {Root: root}, "debug": {Root: root, Debug: true}, "through a link": {Root: link}} {
		t.Run(name, func(t *testing.T) {
			opts.Platform, opts.OnHost, opts.Dir = build.Host(), true, t.TempDir()
			binary := compile(t, opts, "./cmd")[0]
			if !binary.Diverted {
				t.Fatalf("got %+v", binary)
			}
			variable, value := divert.Variable(tree, []string{"/c"}, map[string]string{"/alias": "/c"})
			cmd := exec.CommandContext(t.Context(), binary.Path)
			cmd.Env = []string{variable + "=" + value, "HOSTNAME=pod"}
			const want = "mounted mounted pod [/c/file] true true"
			if got, err := cmd.CombinedOutput(); string(got) != want {
				t.Errorf("got %q (%v), want %q", got, err, want)
			}
			if again := compile(t, opts, "./cmd")[0]; again != binary {
				t.Errorf("with nothing changed, %+v became %+v", binary, again)
			}
		})
	}
}
