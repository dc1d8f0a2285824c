package e2e_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/test/harness"
)

// suiteProcesses returns the servers of a suitesProject.
func suiteProcesses(t *testing.T, p *harness.Project) (servers []proc.ID) {
	t.Helper()
	for line := range strings.Lines(p.Exec(t, "ps", "-A", "-ww", "-o", "pid=", "-o", "args=").Stdout) {
		if fields := strings.Fields(line); len(fields) > 1 && strings.HasPrefix(fields[1], suitesAssets(p)) {
			pid, err := strconv.Atoi(fields[0])
			harness.Must(t, err)
			if id, err := proc.Identify(pid); err == nil {
				servers = append(servers, id)
			}
		}
	}
	return servers
}

func awaitGone(t *testing.T, processes []proc.ID) {
	t.Helper()
	harness.EventuallyWithin(t, 5*time.Second, func() error {
		for _, id := range processes {
			if id.Alive() {
				return fmt.Errorf("process %d still runs", id.PID)
			}
		}
		return nil
	})
}

// TestSuiteLeavesNoOrphans is in no lane: beside other tests, a server of low priority could take too long to end.
func TestSuiteLeavesNoOrphans(t *testing.T) {
	p := suitesProject(t)
	interrupt := func(t *testing.T, run *harness.Process, _ int) {
		p.MustFail(t, 1, "down").Contains(t, fmt.Sprintf("`ctrldev test` (process %d) is using", run.PID()))
		run.Interrupt(t).Exited(t, 130)
	}
	kill := func(t *testing.T, run *harness.Process, _ int) { run.Kill(t) }
	timeOut := func(t *testing.T, run *harness.Process, suite int) {
		harness.Must(t, syscall.Kill(suite, syscall.SIGUSR1))
		run.Wait(t).Exited(t, 1).Contains(t, "test timed out")
	}
	crash := func(t *testing.T, run *harness.Process, suite int) {
		harness.Must(t, syscall.Kill(suite, syscall.SIGQUIT))
		run.Wait(t).Exited(t, 1).Contains(t, "Failed:\n  ./faults: TestHang", "control plane's logs:")
		p.Run(t, "logs", "--export", "exported")
		if logs, _ := fs.Glob(os.DirFS(p.Dir), "exported/tests/faults-*/1/kube-apiserver.log"); len(logs) != 1 {
			t.Errorf("the export has the API server's logs %q", logs)
		}
	}
	for _, test := range []struct {
		name, variable string
		end            func(*testing.T, *harness.Process, int)
	}{
		{"Ctrl-C", "CI=", interrupt},
		{"kill -9", "CI=", kill},
		{"kill -9 in CI", "CI=true", kill},
		{"-timeout", "TIME_OUT=true", timeOut},
		{"a cold suite crashes", "CTRLDEV_COLD=true", crash},
		{"a suite with its own programs crashes", "OWN_PATHS=true", func(t *testing.T, run *harness.Process, suite int) {
			harness.Must(t, syscall.Kill(suite, syscall.SIGKILL))
			run.Wait(t).Exited(t, 1)
		}},
	} {
		if test.name != "kill -9" && test.name != "Ctrl-C" && !release {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			temp := filepath.Join(p.UserHome, "tmp")
			harness.Must(t, os.MkdirAll(temp, 0o700))
			p := p.With(test.variable, "TMPDIR="+temp)
			if strings.HasPrefix(test.variable, "OWN_PATHS") {
				if runtime.GOOS != "linux" {
					t.Skip("only Linux lets ctrldev find such servers")
				}
				p.Setenv("CI", "true")
			}
			run := p.Start(t, "test", "./faults", "--", "-v", "-run", "TestHang")
			pid, err := strconv.Atoi(run.WaitForMatch(t, `hanging in process (\d+)\n`)[1])
			harness.Must(t, err)
			suite, err := proc.Identify(pid)
			harness.Must(t, err)
			servers := suiteProcesses(t, p)
			if len(servers) < 2 {
				t.Fatalf("found the servers %v", servers)
			}
			test.end(t, run, pid)
			awaitGone(t, append(servers, suite))
			p.Run(t, "down")
			harness.Eventually(t, func() error {
				if left, _ := fs.Glob(os.DirFS(temp), "k8s_test_framework_*"); len(left) > 0 {
					return fmt.Errorf("envtest's directories %v are left", left)
				}
				return nil
			})
		})
	}
}

func TestControlPlaneStarts(t *testing.T) {
	harness.Others.Enter(t)
	p := suitesProject(t).With("CI=true")
	start := []string{"./faults", "--", "-run", "TestStart", "-count=1"}
	// wrap puts a script before the real API server, except for --help and --version.
	wrap := func(t *testing.T, script string) {
		path := filepath.Join(suitesAssets(p), "kube-apiserver")
		harness.Must(t, os.Remove(path))
		p.Write(t, path, fmt.Sprintf("#!/bin/sh\nif [ $# -gt 1 ]; then\n%s\nfi\nexec '%s/kube-apiserver' \"$@\"\n", script, harness.Assets(t)))
	}

	runVariant(t, "etcd stopped alone", func(t *testing.T) {
		ran, _ := runTests(t, p, 0, "./faults", "--", "-run", "TestEtcdStopsAlone", "-count=1")
		wantStarts(t, ran["faults"], "warm")
	})
	t.Run("an API server that exits at once", func(t *testing.T) {
		wrap(t, "echo 'out of cheese' >&2; exit 3")
		p.MustFail(t, 1, append([]string{"test"}, start...)...).Contains(t, "kube-apiserver ended (exit status 3)", "out of cheese")
		awaitGone(t, suiteProcesses(t, p))
	})
	runVariant(t, "a port that is taken, and relative assets", func(t *testing.T) {
		wrap(t, fmt.Sprintf("if mkdir '%s/tried' 2>/dev/null; then echo 'bind: address already in use' >&2; exit 1; fi", p.UserHome))
		ran, _ := runTests(t, p.With("KUBEBUILDER_ASSETS=../user/assets"), 0, start...)
		wantStarts(t, ran["faults"], "warm")
	})
	runVariant(t, "no default route", func(t *testing.T) {
		unshare, ip := harness.NeedProgram(t, "unshare"), harness.NeedProgram(t, "ip")
		if exec.Command(unshare, "-rn", "true").Run() != nil {
			harness.Skip(t, "no network namespace can be made")
		}
		for _, cold := range []string{"false", "true"} {
			p.With("CTRLDEV_COLD="+cold).Exec(t, unshare, append([]string{"-rn", "sh", "-c", `"$0" link set lo up && exec "$@"`, ip, harness.Binary(t), "test"}, start...)...)
		}
	})
	runVariant(t, "a suite that runs nothing", func(t *testing.T) {
		p.With("FORGET_TO_RUN=true").MustFail(t, 1, "test", "./faults").Contains(t, "./faults: it uses envtest but ran no test")
		p.Run(t, "test", "./faults", "--", "-run", "Nothing").Contains(t, "no tests ran")
	})
}

func TestManySuitesInCI(t *testing.T) {
	harness.Others.Enter(t)
	p := suitesProject(t).With("CI=true")
	packages := []string{"./p0", "./p1", "./p2", "./p3", "./p4", "./p5", "./p6", "./p7"}
	if !release {
		packages = packages[:2]
	}
	for _, pkg := range packages {
		p.Write(t, pkg+"/p_test.go", `package p

import (
	"testing"

	"example.com/suites/plane"
)

func TestOwnPlane(t *testing.T) {
	plane.Must(t, plane.Start(t, plane.New()).Create(t.Context(), plane.Object("v1", "Widget", "only")))
}
`)
	}
	ran, _ := runTests(t, p, 0, append(packages, "--", "-count=1")...)
	for _, pkg := range packages {
		wantStarts(t, ran[filepath.Base(pkg)], "warm")
	}
	if left := suiteProcesses(t, p); len(left) > 0 || poolStatus(t, p).Running {
		t.Errorf("the pool or its servers outlived the command: %v", left)
	}
}
