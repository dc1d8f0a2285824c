package e2e_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestTestsCompileNoDependencyAgain(t *testing.T) {
	harness.Others.Enter(t)
	const dependency = "example.com/dependency"
	p := harness.New(t)
	p.Write(t, "go.mod", "module example.com/own\n\ngo 1.24\n\nrequire "+dependency+" v1.0.0\n")
	p.Write(t, "vendor/modules.txt", "# "+dependency+" v1.0.0\n## explicit; go 1.24\n"+dependency+"\n")
	// Go's cache outlives this test, and must not hold this content. Like net, the package differs with cgo.
	for name, constraint := range map[string]string{"with": "cgo", "without": "!cgo"} {
		p.Write(t, "vendor/"+dependency+"/"+name+".go",
			fmt.Sprintf("//go:build %s\n\npackage dependency\n\nfunc Now() int64 { return %d }\n", constraint, time.Now().UnixNano()))
	}
	p.Write(t, "own.go", "package own\n\nimport \""+dependency+"\"\n\nvar now = dependency.Now()\n")
	p.Write(t, "own_test.go", "package own\n\nimport \"testing\"\n\nfunc TestIt(t *testing.T) { t.Log(now) }\n")
	log, spy := p.UserHome+"/compiled", p.UserHome+"/spy"
	p.Write(t, spy, fmt.Sprintf("#!/bin/sh\ncase $1 in */compile) echo \"$TOOLEXEC_IMPORTPATH\" >>'%s';; esac\nexec \"$@\"\n", log))
	p.Setenv("GOFLAGS", "-vet=off -toolexec="+spy)
	wantCompiled := func(want bool, after string) {
		t.Helper()
		if got := slices.Contains(strings.Fields(p.Read(t, log)), dependency); got != want {
			t.Errorf("%s compiled the dependency: %v", after, got)
		}
		harness.Must(t, os.Truncate(log, 0))
	}

	for _, cgo := range []string{"CGO_ENABLED=1", "CGO_ENABLED=0"} {
		p.With(cgo).Exec(t, "go", "build", "./...")
		wantCompiled(true, "go build with "+cgo)
		p.With(cgo).Run(t, "test", "--cover", "cover.out")
		wantCompiled(false, "test with "+cgo)
	}
	for _, all := range []bool{false, true} {
		session := p.Start(t, "test", "--debug", fmt.Sprintf("--debug-all=%v", all), "--port", "0")
		session.WaitFor(t, "when a debugger attaches")
		session.Interrupt(t)
		wantCompiled(all, fmt.Sprintf("test --debug --debug-all=%v", all))
	}
}
