package e2e_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/doctor"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

// doctorEngine leaves p one engine at most: a script that notes its arguments in the file NAME.calls.
func doctorEngine(t *testing.T, p *harness.Project, name, script string) {
	t.Helper()
	for _, file := range []string{"docker", "podman", "podman.calls"} {
		harness.Must(t, os.RemoveAll(filepath.Join(p.Bin, file)))
	}
	if name != "" {
		p.Write(t, filepath.Join(p.Bin, name), "#!/bin/sh\necho \"$*\" >>\"$0.calls\"\n"+script+"\n")
	}
}

// doctorPodman has every image and no container, and cannot run one.
func doctorPodman(host, runError string) string {
	return fmt.Sprintf(`case $1 in
-v | --version) echo podman version 5.4.0 ;;
info) echo '{"host":{"arch":"amd64",%s},"version":{"Version":"5.4.0"},"store":{"graphRoot":"/absent"}}' ;;
image) echo '[{"Id":"1"}]' ;;
run) echo '%s' >&2; exit 126 ;;
esac`, host, runError)
}

func doctorTakePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func TestDoctor(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.New(t)

	t.Run("no engine and no project are no failure", func(t *testing.T) {
		doctorEngine(t, p, "", "")
		var report doctor.Report
		p.JSON(t, &report, "doctor")
		for name, want := range map[string]doctor.Result{"go": doctor.OK, "delve": doctor.OK, "engine": doctor.Warning, "leftovers": doctor.OK} {
			if !slices.ContainsFunc(report.Checks, func(check doctor.Check) bool { return check.Name == name && check.Result == want }) {
				t.Errorf("no check %s is %s in %+v", name, want, report)
			}
		}
	})
	t.Run("a stopped engine", func(t *testing.T) {
		doctorEngine(t, p, "docker", "echo 'Is the docker daemon running?' >&2; exit 1")
		p.Run(t, "doctor").Contains(t, "docker does not answer", "daemon running?", "local cluster")
		p.MustFail(t, 1, "doctor", "--cluster", "kind").Contains(t, "remedy: start")
	})
	t.Run("a node image that the cgroups cannot run", func(t *testing.T) {
		doctorEngine(t, p, "podman", doctorPodman(`"cgroupVersion":"v1"`, ""))
		p.Run(t, "doctor").Contains(t, "podman 5.4.0", "kindest/node:v1.34.")
		p.MustFail(t, 1, "doctor", "--k8s", "1.36").Contains(t, "needs cgroup v2", "1.34 or older")
	})
	t.Run("a proxy's credentials are not shown", func(t *testing.T) {
		p.With("HTTPS_PROXY=http://someone:hunter2@proxy.invalid:3128", "NO_PROXY=", "no_proxy=").Run(t, "doctor", "-v").
			Contains(t, "proxy.invalid:3128", "export NO_PROXY=").Lacks(t, "someone", "hunter2")
	})
	t.Run("a cluster whose project is gone", func(t *testing.T) {
		gone := state.HomeAt(p.Home).Project(p.Path("gone"))
		harness.Must(t, gone.SaveRecord(state.Record{Cluster: "local"}))
		p.Run(t, "doctor").Contains(t, gone.Root+", which is gone", "down --all")
		p.Run(t, "down", "--all")
		p.Run(t, "doctor").Lacks(t, "which is gone")
	})
	t.Run("a project's settings", func(t *testing.T) {
		p.Run(t, "init")
		port := doctorTakePort(t)
		p.Write(t, "ctrldev.yaml", fmt.Sprintf("version: 1\ncontroller-gen: v0.9.2\nport: %s\nforward: ['svc/web:%[1]s:80']\n", port))
		p.MustFail(t, 1, "doctor").Contains(t, "v0.9.2", "pin v0.", "debugger's port "+port+" is taken", "service/web:80, is taken")
		p.Write(t, "ctrldev.yaml", "version: 1\nclustr: kind\n")
		p.MustFail(t, 1, "doctor").Contains(t, "clustr", "leftovers")
	})
	t.Run("a Go that Delve does not know, and none", func(t *testing.T) {
		outside := p.In(p.UserHome)
		harness.Must(t, os.Remove(filepath.Join(p.Bin, "go")))
		p.Write(t, "ctrldev.yaml", "version: 1\n")
		p.MustFail(t, 1, "doctor").Contains(t, "no `go` on PATH")
		outside.Run(t, "doctor").Contains(t, "no `go` on PATH", "only operators in Go")
		p.Write(t, filepath.Join(p.Bin, "go"), "#!/bin/sh\necho go1.99.0\n")
		outside.Run(t, "doctor").Contains(t, "go1.99.0 is too new", "GOTOOLCHAIN")
	})
}

// TestUnfitForKind has `up` meet what keeps a cluster from being made. Its engine is a stand-in.
func TestUnfitForKind(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Sample(t)
	p.Write(t, "ctrldev.yaml", "version: 1\ncluster: kind\nrun: none\nno-generate: true\n")
	p.Write(t, "broken.yaml", "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnode: []\n")
	const v1, v2 = `"cgroupVersion":"v1"`, `"cgroupVersion":"v2"`
	tests := []struct {
		name, engine string
		flags        []string
		code         int
		want         string
		wantRuns     int
	}{
		{"a stopped engine", "echo 'no machine' >&2; exit 125", nil, 1, "podman does not answer: no machine", 0},
		{"an unknown version", doctorPodman(v2, ""), []string{"--k8s", "1.99"}, 2, "Kubernetes 1.99", 0},
		{"a broken configuration", doctorPodman(v2, ""), []string{"--kind-config", "broken.yaml"}, 2, "line 3", 0},
		{"a wrong forward", doctorPodman(v2, ""), []string{"--forward", "8080:80"}, 2, "TYPE/NAME", 0},
		{"a taken port", doctorPodman(v2, ""), []string{"--forward", "svc/web:" + doctorTakePort(t) + ":80"}, 1, "is taken", 0},
		{"cgroup v1", doctorPodman(v1, ""), []string{"--k8s", "1.37"}, 1, "needs cgroup v2", 0},
		{"too little memory", doctorPodman(v2+`,"memTotal":1000`, ""), nil, 1, "2 GiB or more", 0},
		{"a node that does not start", doctorPodman(v2, "crun: no such device"), nil, 1, "crun: no such device", 1},
		{"a race for the port", doctorPodman(v2, "bind: address already in use"), nil, 1, "address already in use", 3},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			doctorEngine(t, p, "podman", test.engine)
			calls := filepath.Join(p.Bin, "podman.calls")
			p.Write(t, calls, "")
			p.MustFail(t, test.code, append([]string{"up"}, test.flags...)...).Contains(t, test.want, "next:")
			if runs := strings.Count(p.Read(t, calls), "\nrun "); runs != test.wantRuns {
				t.Errorf("a node was started %d times, want %d", runs, test.wantRuns)
			}
			p.Run(t, "status").Contains(t, "absent")
		})
	}
}
