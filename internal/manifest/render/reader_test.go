package render_test

import (
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/manifest/render/rendertest"
)

func TestMain(m *testing.M) { rendertest.Main(m) }

const overlayArchive = `
-- overlay/kustomization.yaml --
namePrefix: dev-
bases: [../base]
-- base/kustomization.yaml --
resources: [first.yaml]
-- base/first.yaml --
` + firstMap + `-- plain/second.YML --
` + secondMap + `-- plain/.hidden.yaml --
:
-- plain/README.md --
-- plain/below/first.json --
` + firstJSON

func compareNames(a, b *unstructured.Unstructured) int {
	return strings.Compare(a.GetName(), b.GetName())
}

func TestReadPaths(t *testing.T) {
	dir := writeArchive(t, overlayArchive)
	for path, want := range map[string]string{
		"overlay":                    "dev-first",
		"overlay/kustomization.yaml": "dev-first",
		"plain":                      "first second",
		"plain/*.YML":                "second",
		"*/below":                    "first",
	} {
		objects, err := render.Read(filepath.Join(dir, path))
		var names []string
		for _, object := range objects {
			names = append(names, object.GetName())
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, %v; want %q", path, got, err, want)
		}
	}
	if _, err := render.Read(filepath.Join(dir, "plain/*.txt")); err == nil {
		t.Error("a pattern that matches nothing is no error")
	}
}

func TestCacheFollowsEveryInput(t *testing.T) {
	dir, cache := writeArchive(t, overlayArchive), t.TempDir()
	base := filepath.Join(dir, "base/first.yaml")
	read := func() (manifest.Set, error) {
		reader := render.Reader{CacheDir: cache}
		objects, err := reader.Read(filepath.Join(dir, "overlay"))
		if len(reader.Inputs) != 3 || !slices.Contains(reader.Inputs, base) {
			t.Errorf("the inputs are %v", reader.Inputs)
		}
		return objects, err
	}
	rendered, _ := read()
	if cached, err := read(); len(rendered) != 1 || !reflect.DeepEqual(cached, rendered) {
		t.Errorf("rendered %v, then %v, %v", rendered, cached, err)
	}
	if err := os.WriteFile(base, []byte(secondMap), 0o644); err != nil {
		t.Fatal(err)
	}
	if edited, err := read(); err != nil || edited[0].GetName() != "dev-second" {
		t.Errorf("after an edit: %v, %v", edited, err)
	}
	if err := os.Remove(base); err != nil {
		t.Fatal(err)
	}
	if _, err := read(); !errors.Is(err, fs.ErrNotExist) || len(failure.Hints(err)) != 1 {
		t.Errorf("a deleted file gives %v, with the hints %q", err, failure.Hints(err))
	}
}

func TestKustomizeLeavesTheLogAlone(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	dir := writeArchive(t, strings.Replace(overlayArchive, "namePrefix: dev-", "sortOptions: {order: fifo}", 1))
	objects, err := render.Read(filepath.Join(dir, "overlay"))
	if err != nil || len(objects) != 1 || logged.Len() > 0 || log.Writer() != &logged {
		t.Errorf("got %v, %v; the log has %q, and now goes to a %T", objects, err, &logged, log.Writer())
	}
}
