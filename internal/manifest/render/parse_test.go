package render_test

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/quick"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

const (
	firstMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: first\n  labels: {app: x}\n  annotations: {app: x}\ndata:\n  text: |\n    é\n    --- b\n"
	secondMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: second, generation: 2}\n"
	firstJSON = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"first","labels":{"app":"x"},"annotations":{"app":"x"}},"data":{"text":"\u00e9\n--- b\n"}}`
	otherJSON = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\",\n\t\"metadata\": {\"name\": \"second\", \"generation\": 2}\n}"
)

func writeArchive(t *testing.T, archive string) (dir string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = txtar.Write(txtar.Parse([]byte(archive)), dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// readBothWays reads text as a file, and as the resource of a kustomization.
func readBothWays(t *testing.T, text string, check func(*testing.T, manifest.Set, error)) {
	dir := writeArchive(t, "-- kustomization.yaml --\nresources: [objects.yml]\n")
	file := filepath.Join(dir, "objects.yml")
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	for name, path := range map[string]string{"file": file, "kustomization": dir} {
		t.Run(name, func(t *testing.T) {
			objects, err := render.Read(path)
			check(t, objects, err)
		})
	}
}

func TestReadAsPeopleSave(t *testing.T) {
	clean := firstMap + "---\n" + secondMap
	want, err := manifest.Parse("clean", []byte(clean))
	if err != nil || len(want) != 2 || want[1].GetGeneration() != 2 {
		t.Fatalf("got %v, %v", want, err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":             "\ufeff---\n" + clean,
		"UTF-16":          utf16,
		"empty documents": "---\n# a comment\n---\n" + firstMap + "--- # another\n\n---\n" + secondMap + "---",
		"anchors":         strings.NewReplacer("labels: {", "labels: &shared {", "annotations: {app: x}", "annotations: {<<: *shared}").Replace(clean),
		"JSON list":       `{"apiVersion":"v1","kind":"List","items":[` + firstJSON + "," + otherJSON + "]}",
		"JSON stream":     firstJSON + "\n" + otherJSON,
		"YAML list":       "apiVersion: v1\nkind: List\nitems:\n- " + firstJSON + "\n---\n" + secondMap,
	} {
		t.Run(name, func(t *testing.T) {
			readBothWays(t, text, func(t *testing.T, got manifest.Set, err error) {
				slices.SortFunc(got, compareNames)
				if err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("got %v, %v\nwant %v", got, err, want)
				}
			})
		})
	}
}

func TestReadRefuses(t *testing.T) {
	bomb := secondMap + "a0: &a0 [x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%[3]d, *a%[3]d, *a%[3]d]\n", i+1, i+1, i)
	}
	for name, test := range map[string]struct{ text, want string }{
		"broken YAML":       {secondMap + "---\nkind: A\n\tname: b\n", "objects.yml: line 6"},
		"no kind":           {"apiVersion: v1\nmetadata: {name: a}\n", "objects.yml: "},
		"exploding aliases": {bomb, "aliases expand beyond"},
		"endless alias":     {secondMap + "a: &a [*a]\n", "aliases expand beyond"},
		"too large":         {strings.Repeat("#", manifest.MaxFileSize+1), "larger than the limit of 32 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			readBothWays(t, test.text, func(t *testing.T, _ manifest.Set, err error) {
				if err == nil || !strings.Contains(err.Error(), test.want) {
					t.Errorf("got %v, want %q", err, test.want)
				}
			})
		})
	}
}

func TestParseKeepsWhatWasWritten(t *testing.T) {
	keeps := func(data map[string]string, numbers []int64, asJSON bool) bool {
		written := map[string]any{"apiVersion": "v1", "kind": "A", "data": data, "numbers": numbers}
		want, _ := json.Marshal(written)
		text := want
		if !asJSON {
			text, _ = yaml.Marshal(written)
		}
		objects, err := manifest.Parse("random", text)
		if err != nil || len(objects) != 1 {
			return false
		}
		// DeepCopy panics on a type that an object may not hold.
		got, _ := json.Marshal(objects[0].DeepCopy().Object)
		return string(got) == string(want)
	}
	if err := quick.Check(keeps, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}
