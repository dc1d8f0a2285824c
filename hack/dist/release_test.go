package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/term"
)

// tinyModule imports nothing but the runtime, which is quick to compile for every platform.
const tinyModule = `
-- go.mod --
module example.com/tiny
go 1.26
require (
	example.com/all v1.0.0
	example.com/mac v1.1.0
)
replace example.com/all => ./all
replace example.com/mac => ./mac
-- LICENSE --
own terms
-- cmd/tiny/main.go --
package main
import _ "example.com/all/copied/linked"
var version string
func main() { println(version) }
-- cmd/tiny/main_darwin.go --
package main
import _ "example.com/mac"
-- all/go.mod --
module example.com/all
-- all/LICENSE.txt --
terms for all
-- all/NOTICE --
notice for all
-- all/license.go --
package all // source code
-- all/copied/COPYING --
terms of copied code
-- all/copied/linked/linked.go --
package linked
-- all/unused/LICENSE --
terms of unused code
-- mac/go.mod --
module example.com/mac
-- mac/MIT-LICENCE --
terms for macOS
-- mac/NOTICE --
-- mac/mac.go --
package mac
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tinyRelease(t *testing.T) release {
	t.Helper()
	files, err := txtar.FS(txtar.Parse([]byte(tinyModule)))
	must(t, err)
	root := t.TempDir()
	must(t, os.CopyFS(root, files))
	return release{ui: term.Discard(), root: root, main: "./cmd/tiny", versionVariable: "main.version", version: "v1.2.3-rc.1", dir: filepath.Join(root, "dist")}
}

func read(t *testing.T, r release, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(r.dir, name))
	must(t, err)
	return content
}

func unpack(t *testing.T, archive []byte) map[string]member {
	t.Helper()
	plain, err := gzip.NewReader(bytes.NewReader(archive))
	must(t, err)
	members := map[string]member{}
	for reader := tar.NewReader(plain); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return members
		}
		must(t, err)
		content, err := io.ReadAll(reader)
		must(t, err)
		members[header.Name] = member{header.Name, header.Mode, content}
	}
}

func TestRelease(t *testing.T) {
	r := tinyRelease(t)
	must(t, r.write(t.Context(), nil))

	var checksums string
	for _, name := range []string{"darwin-amd64", "darwin-arm64", "linux-amd64", "linux-arm64"} {
		archive := read(t, r, "tiny-"+name+".tar.gz")
		checksums += fmt.Sprintf("%x  tiny-%s.tar.gz\n", sha256.Sum256(archive), name)
		members := unpack(t, archive)
		if len(members) != 3 || members["tiny"].mode != 0o755 || string(members["LICENSE"].content) != "own terms\n" {
			t.Errorf("%s has %d members, a program of mode %o and the licence %q", name, len(members), members["tiny"].mode, members["LICENSE"].content)
		}
		info, err := buildinfo.Read(bytes.NewReader(members["tiny"].content))
		must(t, err)
		system, arch, _ := strings.Cut(name, "-")
		for _, setting := range []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0"} {
			if !strings.Contains(info.String(), setting) {
				t.Errorf("%s was built without %s:\n%s", name, setting, info)
			}
		}
		for text, want := range map[string]bool{
			"example.com/all v1.0.0: LICENSE.txt\n\nterms for all": true, "notice for all": true, "terms of copied code": true,
			"The Go Authors": true, "terms for macOS": system == "darwin", "own terms": false, "unused code": false, "// source code": false,
		} {
			if bytes.Contains(members["THIRD_PARTY_LICENSES"].content, []byte(text)) != want {
				t.Errorf("that the licences of %s have %q is %v", name, text, !want)
			}
		}
	}
	if got := string(read(t, r, checksumsName)); got != checksums {
		t.Errorf("the checksums are\n%swant\n%s", got, checksums)
	}

	host := r.archiveName(build.Host())
	first := read(t, r, host)
	program := filepath.Join(t.TempDir(), "tiny")
	must(t, os.WriteFile(program, unpack(t, first)["tiny"].content, 0o755))
	if out, err := exec.Command(program).CombinedOutput(); string(out) != r.version+"\n" {
		t.Errorf("the program prints %q (%v)", out, err)
	}

	must(t, r.write(t.Context(), []string{"host", build.Host().String()}))
	if !bytes.Equal(read(t, r, host), first) {
		t.Error("the same source gave another archive")
	}
	if left, err := os.ReadDir(r.dir); len(left) != 2 || bytes.Count(read(t, r, checksumsName), []byte("\n")) != 1 {
		t.Errorf("a run for one platform left %v (%v)", left, err)
	}
}

func TestRefusedReleaseChangesNothing(t *testing.T) {
	r := tinyRelease(t)
	must(t, r.write(t.Context(), []string{"host"}))
	before := slices.Concat(read(t, r, checksumsName), read(t, r, r.archiveName(build.Host())))
	must(t, os.Remove(filepath.Join(r.root, "mac", "MIT-LICENCE")))

	for _, test := range []struct{ version, platforms, want string }{
		{"v1.2.4", "host darwin-arm64", "example.com/mac v1.1.0 has no licence"},
		{"v1.2.4", "windows-amd64", "linux-arm64"},
		{"v1.2", "host", "v1.2.3"},
		{"v1.2.4 -X a=b", "host", "v1.2.3"},
	} {
		r.version = test.version
		if err := r.write(t.Context(), strings.Fields(test.platforms)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
	if !bytes.Equal(before, slices.Concat(read(t, r, checksumsName), read(t, r, r.archiveName(build.Host())))) {
		t.Error("the earlier release was changed")
	}
}
