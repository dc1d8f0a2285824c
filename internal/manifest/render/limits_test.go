package render_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

// nested returns a value of that depth: block sequences outside, and a mix of flow styles within.
func nested(random *rand.Rand, depth int) string {
	blocks, value := random.IntN(depth+1), "x"
	for range depth - blocks {
		value = fmt.Sprintf([]string{"[%s]", "{a: %s}"}[random.IntN(2)], value)
	}
	return strings.Repeat("- ", blocks) + value
}

func TestNestingHasALimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, depth := range []int{1, 149, 150, 299, 300, 301, 9000} {
		readBothWays(t, "apiVersion: a/v1\nkind: A\nmetadata: {name: a}\nspec:\n  "+nested(random, depth), func(t *testing.T, _ manifest.Set, err error) {
			if refused := strings.Contains(fmt.Sprint(err), "objects.yml is nested deeper than the limit"); refused != (depth >= 300) || !refused && err != nil {
				t.Errorf("at a depth of %d below spec: %v", depth, err)
			}
		})
	}
	if _, err := manifest.Parse("text", []byte("{apiVersion: v1, kind: ConfigMap, data: {a: '"+strings.Repeat("[", 1000)+"'}}")); err != nil {
		t.Errorf("brackets in a string: %v", err)
	}
}

func TestANamedPipeIsRefused(t *testing.T) {
	dir := writeArchive(t, "-- overlay/kustomization.yaml --\nresources: [../plain/pipe.yaml]\n-- plain/README.md --\n")
	if err := syscall.Mkfifo(filepath.Join(dir, "plain/pipe.yaml"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"overlay", "plain", "plain/pipe.yaml"} {
		if _, err := render.Read(filepath.Join(dir, path)); !strings.Contains(fmt.Sprint(err), "pipe.yaml is not a regular file") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestAKindInTheWrongCaseIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{apiVersion: apps/v1, kind: DEPLOYMENT, metadata: {name: a}}":                               "must be written Deployment",
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourcedefinition, metadata: {name: a}}": "must be written CustomResourceDefinition",
		"{apiVersion: example.com/v1, kind: DEPLOYMENT, metadata: {name: a}}":                        "<nil>",
	} {
		readBothWays(t, text, func(t *testing.T, _ manifest.Set, err error) {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s: got %v, want %s", text, err, want)
			}
		})
	}
}
