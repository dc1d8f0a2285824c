package testrun

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/state"
)

func TestDigestManifests(t *testing.T) {
	root := t.TempDir()
	for name, counts := range map[string]bool{
		"config/crd.yaml": true, "controllers/testdata/crd.yml": true, "api/crds/crd.json": true,
		"api/go.mod": false, "vendor/crd.yaml": false, ".cache/crd.yaml": false,
	} {
		before := digestManifests([]string{root})
		if err := state.WriteFile(filepath.Join(root, name), []byte("apiVersion: v1"), 0o600); err != nil {
			t.Fatal(err)
		}
		if changed := digestManifests([]string{root}) != before; changed != counts {
			t.Errorf("%s changed the digest: %v", name, changed)
		}
	}
}

func TestChooseInAPackageWithBothKinds(t *testing.T) {
	suites := []project.Suite{{Kind: project.EnvtestSuite}, {Kind: project.ClusterSuite, Tags: []string{"e2e"}}}
	var usual, e2e target
	if leftOut, run := usual.choose(suites, "", false); !run || len(leftOut) != 1 || usual.kind != project.EnvtestSuite {
		t.Errorf("got %+v, and left out %v", usual, leftOut)
	}
	if leftOut, run := e2e.choose(suites, "", true); !run || len(leftOut) > 0 || e2e.kind != project.ClusterSuite || !e2e.mixed || !slices.Equal(e2e.tags, []string{"e2e"}) {
		t.Errorf("with --e2e: got %+v, and left out %v", e2e, leftOut)
	}
}
