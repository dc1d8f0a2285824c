//go:build bench

package bench

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/test/harness"
)

// linkSpy keeps the lists of archives that the linker is given. ctrldev's helpers are built without GOFLAGS, so it sees none of theirs.
const linkSpy = `#!/bin/sh
for arg; do
	case $arg in */importcfg.link) cat "$arg" >>"$0.log" ;; esac
done
exec "$@"
`

// TestUsersCache counts the dependencies that ctrldev does not take from the user's own go build. It compares the archives
// that are linked, since counting compiles would find none on a machine that has every variant already.
func TestUsersCache(t *testing.T) {
	p := harness.Sample(t)
	useDefaultGo(t, p)
	p.Setenv("CTRLDEV_IMAGES", p.UseKind(t).MDBook)
	p.Write(t, "cmd/main_test.go", "package main\n\nimport \"testing\"\n\nfunc TestMain(m *testing.M) { m.Run() }\n")
	spy := filepath.Join(p.Bin, "spy")
	p.Write(t, spy, linkSpy)
	harness.Must(t, os.Chmod(spy, 0o755))

	p.Exec(t, "go", "build", "./...")
	const dependencies = `{{if and .Export (not (and .Module .Module.Main))}}packagefile {{.ImportPath}}={{.Export}}{{end}}`
	archives := func(text string) map[string]string {
		byPath := map[string]string{}
		for _, match := range regexp.MustCompile(`packagefile (\S+)=(.*)`).FindAllStringSubmatch(text, -1) {
			byPath[match[1]] = match[2]
		}
		return byPath
	}
	users := archives(p.Exec(t, "go", "list", "-deps", "-export", "-f", dependencies, "./cmd").Stdout)
	p.Setenv("GOFLAGS", "-buildvcs=false -toolexec="+spy)

	side := func(name string, run func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			// Else Go might link nothing.
			p.Write(t, "cmd/mark.go", "package main\n\nfunc init() { _ = func() { println(\""+newMark()+"\") } }\n")
			harness.Must(t, os.RemoveAll(spy+".log"))
			run(t)
			linked := archives(p.Read(t, spy+".log"))
			var again []string
			for path, archive := range users {
				if linked[path] != archive {
					again = append(again, path)
				}
			}
			t.Logf("%d of %d dependencies are compiled again", len(again), len(users))
			if len(again) > 0 {
				t.Errorf("the target is none: %s", strings.Join(slices.Sorted(slices.Values(again)), " "))
			}
		})
	}
	for _, run := range []string{"Host", "Pod"} {
		side("Up"+run, func(t *testing.T) {
			p.Run(t, "up", "--run", strings.ToLower(run))
			p.Cluster(t).AwaitAvailable(t, "sample")
		})
	}
	side("DebugPod", func(t *testing.T) {
		debug := p.Start(t, "debug", "--run", "pod", "--port", "0")
		debug.WaitFor(t, "Starting workers")
		// Leaving links another binary.
		linked := p.Read(t, spy+".log")
		debug.Interrupt(t)
		p.Write(t, spy+".log", linked)
	})
	side("Test", func(t *testing.T) { p.Run(t, "test", "./cmd", "--", "-vet=off") })
}

// TestFirstDebug times debug after up until its manager reconciles, with none of the project's packages compiled for it yet.
func TestFirstDebug(t *testing.T) {
	e := newEditor(t)
	useDefaultGo(t, e.Project)
	e.Setenv("CTRLDEV_CLUSTER", "local")
	var builds, debugs []time.Duration
	for range 3 {
		e.Write(t, "api/v1/mark.go", "package v1\n\nconst _ = \""+newMark()+"\"\n")
		e.Exec(t, "go", "build", "./api/...", "./internal/...")
		mark := e.editBody(t)
		builds = append(builds, e.Exec(t, "go", "build", "-o", "bin/manager", "./cmd").Took)
		e.Run(t, "up")

		began := time.Now()
		debug := e.Start(t, "debug", "--port", "0")
		debugs = append(debugs, awaitReconcile(t, debug, mark).Sub(began))
		debug.Interrupt(t)
	}
	compare(t, "Debug", median(debugs), "GoBuild", median(builds), 2, 0)
}
