package project

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

func TestNothingOfTheEnvironmentIsPublished(t *testing.T) {
	for _, name := range []string{"TOKEN", "LEVEL", "IMG"} {
		t.Setenv(name, "mine")
	}
	root := foreignTree(t, "-- Makefile --\nexport IMG ?= op\ndeploy:\n\tcat all.yaml | envsubst\n")
	for published, want := range map[bool]string{false: "mine mine mine mine", true: "${TOKEN} info op op"} {
		objects, err := manifest.Parse("all.yaml", []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, text: "${TOKEN} ${LEVEL:-info} ${IMG} $IMG"}`))
		if err != nil {
			t.Fatal(err)
		}
		r := &renderer{Project: &Project{makefile: readMakefile(root)}, result: Rendered{Objects: objects}}
		r.fillPlaceholders(published)
		if got := objects[0].Object["text"]; got != want || strings.Contains(fmt.Sprint(r.result.Notes), "TOKEN") != published {
			t.Errorf("got %q and the notes %q, want %q", got, r.result.Notes, want)
		}
	}
}
