package build_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/build/divert"
	"github.com/ctrldev/ctrldev/internal/build/image"
)

// withDefaultCgo gives the test the environment of a user who has a C compiler, and has set nothing.
func withDefaultCgo(t *testing.T) {
	t.Helper()
	t.Setenv("CGO_ENABLED", "")
	if enabled, _ := exec.CommandContext(t.Context(), "go", "env", "CGO_ENABLED").Output(); string(enabled) != "1\n" || runtime.GOOS != "linux" {
		t.Skip("it needs Linux and a C compiler")
	}
}

// watchCompiler has the go command note the packages that it compiles, and returns a function that takes them.
func watchCompiler(t *testing.T) func() []string {
	t.Helper()
	dir := writeFiles(t, map[string]string{"tool": "#!/bin/sh\ncase \"$1 $2\" in */compile\\ -o) echo \"$TOOLEXEC_IMPORTPATH\" >>\"$0.log\" ;; esac\nexec \"$@\"\n"})
	tool := filepath.Join(dir, "tool")
	if err := os.Chmod(tool, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOFLAGS", "-buildvcs=false -toolexec="+tool)
	return func() []string {
		text, _ := os.ReadFile(tool + ".log")
		_ = os.Remove(tool + ".log")
		return slices.Sorted(slices.Values(strings.Fields(string(text))))
	}
}

func TestManagersUseTheUsersCache(t *testing.T) {
	withDefaultCgo(t)
	root := writeFiles(t, map[string]string{
		"go.mod":                        "module example.com/m\ngo 1.22\nrequire example.com/dep v1.0.0\n",
		"main.go":                       `package main; import _ "example.com/dep"; func main() {}`,
		"vendor/modules.txt":            "# example.com/dep v1.0.0\n## explicit\nexample.com/dep\n",
		"vendor/example.com/dep/dep.go": `package dep; import (_ "net"; _ "os/user")`,
	})
	compiled := watchCompiler(t)
	own := exec.CommandContext(t.Context(), "go", "build", "./...")
	own.Dir = root
	if output, err := own.CombinedOutput(); err != nil || !slices.Contains(compiled(), "example.com/dep") {
		t.Fatalf("the user's own build has not compiled the dependency (%v): %s", err, output)
	}
	for name, opts := range map[string]build.Options{"host": {OnHost: true}, "pod": {}, "debug": {OnHost: true, Debug: true}} {
		opts.Root, opts.Platform, opts.Dir = root, build.Host(), t.TempDir()
		binary := compile(t, opts, ".")[0]
		if got := compiled(); !slices.Equal(got, []string{"example.com/m"}) || binary.Diverted != opts.OnHost {
			t.Errorf("%s: compiled %q into %+v, want only the main package", name, got, binary)
		}
		libraries, err := image.Base(t.Context(), binary.Path)
		if !slices.ContainsFunc(libraries, func(file image.File) bool { return strings.Contains(file.Path, "/ld-") }) {
			t.Errorf("%s: the image would lack the loader (%v)", name, err)
		}
	}
}

func TestManagerWithCCodeFindsFixedPaths(t *testing.T) {
	withDefaultCgo(t)
	root := writeFiles(t, map[string]string{
		"go.mod":  "module example.com/m\ngo 1.22\n",
		"main.go": "package main\n// int two() { return 2; }\nimport \"C\"\nimport \"os\"\nfunc main() { text, _ := os.ReadFile(\"/c/file\"); print(string(text), C.two()) }",
	})
	cmd := exec.CommandContext(t.Context(), compile(t, build.Options{Root: root, Platform: build.Host(), OnHost: true, Dir: t.TempDir()}, ".")[0].Path)
	variable, value := divert.Variable(writeFiles(t, map[string]string{"c/file": "mounted"}), []string{"/c"}, nil)
	cmd.Env = []string{variable + "=" + value}
	if got, err := cmd.CombinedOutput(); string(got) != "mounted2" {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestManagerDoesWithoutCgoThatFails(t *testing.T) {
	withDefaultCgo(t)
	opts := build.Options{Platform: build.Host(), Dir: t.TempDir(), Root: writeFiles(t, map[string]string{
		"go.mod":  "module example.com/m\ngo 1.22\n",
		"main.go": "package main\nfunc main() {}",
		"c.go":    "package main\n// #include <absent.h>\nimport \"C\"",
	})}
	builds := countBuilds(t)
	for _, want := range []int{2, 1} {
		if compile(t, opts, "."); builds() != want {
			t.Errorf("it did not take %d go commands", want)
		}
	}
	t.Setenv("CGO_ENABLED", "1")
	if _, err := new(build.Compiler).Managers(t.Context(), []build.Target{{Package: ".", Options: opts}}); err == nil || !strings.Contains(err.Error(), "absent.h") {
		t.Errorf("with cgo asked for, got %v", err)
	}
}

func TestManagerForAnyImage(t *testing.T) {
	withDefaultCgo(t)
	root := writeFiles(t, map[string]string{
		"go.mod":  "module example.com/m\ngo 1.22\n",
		"main.go": `package main; import _ "example.com/m/lib"; func main() {}`,
		"lib/lib.go": `package lib; import (_ "os/user"; "time"; _ "unsafe")
//go:linkname embedded time.loadFromEmbeddedTZData
var embedded func(string) (string, error)
func init() { zone, _ := embedded("Asia/Tokyo"); print(zone[:4], time.UTC.String()) }`,
	})
	compiled := watchCompiler(t)
	opts := build.Options{Root: root, Platform: build.Host(), AnyImage: true, Zones: true, Ldflags: "-checklinkname=0", Dir: t.TempDir()}
	path := compile(t, opts, ".")[0].Path
	if got := compiled(); slices.Contains(got, "time") {
		t.Errorf("compiled %q", got)
	}
	if got, err := exec.CommandContext(t.Context(), path).CombinedOutput(); string(got) != "TZifUTC" {
		t.Errorf("a package has no time zones at its start: %s (%v)", got, err)
	}
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if libraries, _ := file.ImportedLibraries(); len(libraries) > 0 {
		t.Errorf("it needs %q", libraries)
	}
}
