package generate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ctrldev/ctrldev/internal/project"
)

func TestCodeWaitsForAScriptOfManifestsOnlyIfItMayNeedIt(t *testing.T) {
	for more, want := range map[string]string{"": "controller-gen object", "\t./embed-crds\n": "make generate"} {
		root := t.TempDir()
		makefile := "manifests:\n\tcontroller-gen crd paths=./...\n\tcp crd.yaml chart/\ngenerate: manifests\n\tcontroller-gen object paths=./...\n" + more
		if err := os.WriteFile(filepath.Join(root, "Makefile"), []byte(makefile), 0o600); err != nil {
			t.Fatal(err)
		}
		tasks, err := plan(t.Context(), root, project.Generators{CodeTarget: "generate", ManifestsTarget: "manifests", ControllerGen: fallbackVersion})
		got := batches(tasks)
		if err != nil || len(got) != 2 || got[0].String() != want || !got[0].writesCode() || got[1].String() != "make manifests" || got[1].writesCode() {
			t.Errorf("got %v (%v), want %s for the code and then make manifests", got, err, want)
		}
	}
}
