package build_test

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
)

func TestDebugBuildOverridesGOFLAGS(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(err)
	main := filepath.Join(root, "main.go")
	must(os.WriteFile(filepath.Join(root, "go.mod"), []byte("module example.com/m\n"), 0o600))
	must(os.WriteFile(main, []byte("package main\n\nfunc main() {}\n"), 0o600))
	t.Setenv("GOFLAGS", "-trimpath -ldflags=-s")

	binary, err := build.Manager(t.Context(), build.Options{
		Root: root, Package: ".", Platform: build.Platform{OS: "linux", Arch: runtime.GOARCH}, Debug: true, Dir: t.TempDir(),
	})
	must(err)
	data, err := os.ReadFile(binary.Path)
	must(err)
	file, err := elf.NewFile(bytes.NewReader(data))
	must(err)
	if file.Section(".symtab") == nil || file.Section(".debug_info") == nil {
		t.Error("the binary has no symbols")
	}
	if !bytes.Contains(data, []byte(main)) {
		t.Errorf("the binary does not have the path %s", main)
	}
}
