package build_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
)

func compile(t *testing.T, opts build.Options, packages ...string) []build.Binary {
	t.Helper()
	var targets []build.Target
	for _, pkg := range packages {
		targets = append(targets, build.Target{Package: pkg, Options: opts})
	}
	binaries, err := new(build.Compiler).Managers(t.Context(), targets)
	if err != nil {
		t.Fatal(err)
	}
	return binaries
}

// countBuilds returns a function that tells how often go build has run since it was last called.
func countBuilds(t *testing.T) func() int {
	t.Helper()
	goCommand, err := exec.LookPath("go")
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	script := "#!/bin/sh\necho \"$1\" >>'" + log + "'\nexec '" + goCommand + "' \"$@\"\n"
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "go"), []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return func() int {
		text, _ := os.ReadFile(log)
		_ = os.Remove(log)
		return strings.Count(string(text), "build\n")
	}
}

func TestSeveralManagersInOneCommand(t *testing.T) {
	files := map[string]string{"go.mod": "module example.com/m/v2\n\ngo 1.22\n"}
	for _, pkg := range []string{".", "./a", "./b/v3", "./other/a"} {
		files[pkg+"/main.go"] = `package main; import "os"; func main() { os.Stat("."); print("` + pkg + `") }`
	}
	opts := build.Options{Root: writeFiles(t, files), Platform: build.Host(), OnHost: true, Dir: t.TempDir()}
	builds := countBuilds(t)
	expect := func(commands int, packages ...string) []build.Binary {
		t.Helper()
		binaries := compile(t, opts, packages...)
		if got := builds(); got != commands {
			t.Errorf("%q took %d go commands, want %d", packages, got, commands)
		}
		for i, binary := range binaries {
			if got, err := exec.CommandContext(t.Context(), binary.Path).CombinedOutput(); string(got) != packages[i] || !binary.Diverted {
				t.Errorf("the binary of %s is %+v and prints %q (%v)", packages[i], binary, got, err)
			}
		}
		return binaries
	}
	together := expect(1, "./a", ".", "./b/v3", "./a")
	linked, _ := os.Stat(together[0].Path)
	if together[0] != together[3] {
		t.Errorf("one package has the binaries %+v and %+v", together[0], together[3])
	}
	if alone := expect(1, "./a")[0]; alone != together[0] {
		t.Errorf("%+v became %+v when compiled alone", together[0], alone)
	}
	// Go would give these two the same name.
	expect(2, "./a", "./other/a")
	if now, _ := os.Stat(together[0].Path); !os.SameFile(linked, now) {
		t.Error("a binary that was up to date was linked again")
	}
	if _, err := new(build.Compiler).Managers(t.Context(), []build.Target{{Package: "./a", Options: opts}, {Package: "./gone", Options: opts}}); !errors.Is(err, build.ErrCompile) {
		t.Errorf("a missing package gives %v", err)
	}
}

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

	binary := compile(t, build.Options{Root: root, Platform: build.Platform{OS: "linux", Arch: runtime.GOARCH}, Debug: true, Dir: t.TempDir()}, ".")[0]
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
