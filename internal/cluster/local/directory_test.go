package local

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

func newCluster(t *testing.T) *Cluster {
	return New(state.HomeAt(t.TempDir()).Project(t.TempDir()), term.Discard(), nil, Options{})
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, state.WriteFile(path, []byte(content), 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// leaveStopped writes the files of a cluster that has run.
func leaveStopped(t *testing.T, d directory) {
	must(t, d.save(record{Assets: envtest.Assets{Version: "1.34.3"}, Port: 40123, Served: true}))
	write(t, d.path(etcdDataDir, "member", "snap", "db"), "objects")
	write(t, d.server(apiServer).Log(), "I0102 03:04:05.6 7 server.go:150] Version: v1.34.3\n")
	write(t, d.kubeconfig(scheduler), "- cluster:\n    server: https://127.0.0.1:40123\n")
}

func TestStatusOfWhatIsOnDisk(t *testing.T) {
	for name, test := range map[string]struct {
		damage func(directory) error
		want   cluster.State
	}{
		"whole":        {func(directory) error { return nil }, cluster.Stopped},
		"all gone":     {func(d directory) error { return os.RemoveAll(string(d)) }, cluster.Absent},
		"record gone":  {func(d directory) error { return os.Remove(d.path(recordFile)) }, cluster.Unhealthy},
		"record empty": {func(d directory) error { return os.Truncate(d.path(recordFile), 0) }, cluster.Unhealthy},
		"record cut":   {func(d directory) error { return os.Truncate(d.path(recordFile), 20) }, cluster.Unhealthy},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			leaveStopped(t, c.dir)
			must(t, test.damage(c.dir))
			if status, err := c.Status(t.Context()); err != nil || status.State != test.want {
				t.Errorf("Status = %+v, %v; want %s", status, err, test.want)
			}
			if test.want == cluster.Absent {
				return
			}
			if r, err := c.dir.record(); err != nil || r.Port != 40123 || r.Assets.Version != "1.34.3" || !r.Served {
				t.Errorf("record = %+v, %v; want the port and the version of the last run", r, err)
			}
		})
	}
}

func TestClusterKeepsItsServiceRange(t *testing.T) {
	for served, want := range map[bool]string{true: firstServiceRange, false: serviceRange} {
		d := newCluster(t).dir
		must(t, d.settleServiceRange(record{Served: served}))
		must(t, d.settleServiceRange(record{Served: true}))
		if got := d.serviceRange(); got != want {
			t.Errorf("a cluster with served = %v has the range %s, want %s", served, got, want)
		}
	}
}

func TestExplainOutlastsARestart(t *testing.T) {
	d := newCluster(t).dir
	write(t, d.server(apiServer).Log(), "unknown flag: --nonsense\n")
	must(t, d.noteFailure(apiServer, errors.New("exit status 1")))
	write(t, d.server(apiServer).Log(), "starting\n")
	if text := d.explain(apiServer).Error(); !strings.Contains(text, "exit status 1") || !strings.Contains(text, "--nonsense") {
		t.Errorf("explain = %q, want the exit and the last lines before it", text)
	}
}

func TestExplainFindsAFullDiskAboveAStackTrace(t *testing.T) {
	d := newCluster(t).dir
	write(t, d.server(etcd).Log(), "panic: write wal: no space left on device\n"+strings.Repeat("\tserver.go:12 +0x34\n", 40))
	if err := d.explain(etcd); !errors.Is(err, syscall.ENOSPC) || strings.Contains(err.Error(), "server.go") {
		t.Errorf("explain = %v, want the full disk alone", err)
	}
}

func TestDeleteRemovesOnlyTheCluster(t *testing.T) {
	c := newCluster(t)
	leaveStopped(t, c.dir)
	interrupted, other := string(c.dir)+".removed", c.project.Path("bin", "manager")
	for _, path := range []string{c.project.Kubeconfig(), interrupted + "/etcd", other} {
		write(t, path, "x")
	}
	must(t, c.Delete(t.Context()))
	must(t, c.Delete(t.Context()))
	for path, want := range map[string]bool{string(c.dir): false, interrupted: false, c.project.Kubeconfig(): false, other: true} {
		if present(path) != want {
			t.Errorf("%s exists: %v, want %v", path, !want, want)
		}
	}
}
