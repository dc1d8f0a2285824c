package kindcluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// withDocker returns a cluster whose engine is a script.
func withDocker(t *testing.T, script string) *Cluster {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, engine.Docker), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv(engine.ProviderVariable, "")
	t.Setenv("DOCKER_CONTEXT", "")
	return New(state.HomeAt(t.TempDir()).Project("/p"), term.Discard(), Options{})
}

func TestAnotherDockerContextIsNotTakenForRemovedNodes(t *testing.T) {
	c := withDocker(t, `case $1 in context) echo "${DOCKER_CONTEXT:-desktop}" ;; ps) echo "asked $DOCKER_CONTEXT" >>"$0.log" ;; esac`)
	if err := state.Save(c.recordFile(), recordVersion, record{Engine: engine.Docker, Context: "colima", Finished: true, Nodes: []string{"a"}}); err != nil {
		t.Fatal(err)
	}
	if status, err := c.Status(t.Context()); status.State != cluster.Stopped || !strings.Contains(status.Reason, "colima") {
		t.Errorf("the status is %+v, %v", status, err)
	}
	if err := c.Ensure(t.Context()); !strings.Contains(fmt.Sprint(err), "context colima") {
		t.Errorf("Ensure gave %v", err)
	}
	err := c.Delete(t.Context())
	if log, _ := os.ReadFile(filepath.Join(os.Getenv("PATH"), "docker.log")); err != nil || !strings.Contains(string(log), "asked colima") {
		t.Errorf("Delete gave %v, after:\n%s", err, log)
	}
}

func TestLostRecordAndStoppedEngineDoNotForgetTheNodes(t *testing.T) {
	c := withDocker(t, "echo 'Cannot connect to the daemon' >&2; exit 1")
	for _, file := range []string{c.recordFile(), c.project.Kubeconfig()} {
		if err := state.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if status, err := c.Status(t.Context()); status.State != cluster.Stopped {
		t.Errorf("the status is %+v, %v", status, err)
	}
	if err := c.Delete(t.Context()); err == nil {
		t.Error("Delete succeeded without an engine")
	}
}
