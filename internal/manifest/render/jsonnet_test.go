package render_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

const jsonnetLibraries = `
-- weak/map.libsonnet --
error 'the later library wins'
-- strong/map.libsonnet --
function(name) { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: name } }
-- strong/faulty.libsonnet --
{
  name: self.absent,
}
-- strong/unclosed.libsonnet --

{ a: ]
`

func namesOf(objects manifest.Set) string {
	var names []string
	for _, object := range objects {
		names = append(names, strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/"))
	}
	return strings.Join(names, " ")
}

func jsonnetIn(t *testing.T, dir, text string) render.Jsonnet {
	t.Helper()
	file := filepath.Join(dir, "main.jsonnet")
	if err := os.WriteFile(file, []byte("local map = import 'map.libsonnet';\n"+text), 0o644); err != nil {
		t.Fatal(err)
	}
	return render.Jsonnet{
		File: file, Libraries: []string{filepath.Join(dir, "weak"), filepath.Join(dir, "strong")},
		Variables: map[string]string{"outer": `it's "$1"`}, Arguments: map[string]string{"top": "argument"},
	}
}

func TestJsonnet(t *testing.T) {
	dir := writeArchive(t, jsonnetLibraries)
	for text, want := range map[string]string{
		`map('a')`: "a",
		`[map('b'), [map('a')], if false then map('c')]`:                                                        "b a",
		`{ z: map('z'), deep: { list: [map('d')], none: {} }, hidden:: 1 }`:                                     "d z",
		`{ apiVersion: 'v1', kind: 'List', items: [map('a')] }`:                                                 "a",
		`{ 'all.yaml': std.manifestYamlStream([map('a'), map('b')]) }`:                                          "a b",
		`function(top) [map(top), map(std.extVar('outer'))]`:                                                    `argument it's "$1"`,
		`(import 'kubecfg.libsonnet').parseYaml(std.manifestYamlDoc(map('a') { n: 1 }))`:                        "a",
		`map(std.native('regexSubst')('a+', 'baa', 'c'))`:                                                       "bc",
		"map(std.stripChars(|||\r\n  text\r\n|||, '\\n'))":                                                      "text",
		`{ apiVersion: 'tanka.dev/v1alpha1', kind: 'Environment', spec: { namespace: 'n' }, data: [map('a')] }`: "n/a",

		"\nmap(]":                               "main.jsonnet:3:5",
		`import 'unclosed.libsonnet'`:           "strong/unclosed.libsonnet:2:6",
		`map((import 'faulty.libsonnet').name)`: "strong/faulty.libsonnet:2: Field does not exist: absent\n  from ",
		`std.parseInt('x')`:                     "main.jsonnet:2: ",
		`import 'absent.libsonnet'`:             `main.jsonnet:2: no file is found for the import "absent.libsonnet" [correct the import, run ` + "`jb install`",
		`map(std.extVar('other'))`:              "[give it with --ext-str",
		`function(top, more) map(more)`:         "Missing argument: more [give a top-level argument with --tla-str",
		`local f(x) = 1 + f(x); f(1)`:           "main.jsonnet:2: max stack frames exceeded",
		`{ a: map('a'), config: { n: [1] } }`:   "main.jsonnet: .config.n[0] is not a Kubernetes object",
		`{ a: { kind: 'Role' } }`:               ".a (Role) has no apiVersion",
		`{}`:                                    "it has no objects",
	} {
		objects, err := new(render.Reader).Jsonnet(t.Context(), jsonnetIn(t, dir, text))
		if err == nil && namesOf(objects) != want || err != nil && (len(want) < 15 || !strings.Contains(fmt.Sprintf("%v %v", err, failure.Hints(err)), want)) {
			t.Errorf("%s: got %q, %v %v; want %q", text, namesOf(objects), err, failure.Hints(err), want)
		}
	}
}

func TestJsonnetFollowsEveryImport(t *testing.T) {
	dir, cache := writeArchive(t, jsonnetLibraries+"-- own/name.libsonnet --\n'first'\n"), t.TempDir()
	if err := os.Symlink("../own", filepath.Join(dir, "weak/linked")); err != nil {
		t.Fatal(err)
	}
	program := jsonnetIn(t, dir, `map(import 'linked/name.libsonnet')`)
	// The second is where the link leads, and the third a file that comes to hide it.
	for _, edit := range []struct{ file, name string }{{"own/name.libsonnet", "first"}, {"own/name.libsonnet", "second"}, {"linked/name.libsonnet", "third"}} {
		before := render.Reader{CacheDir: cache}
		path := filepath.Join(dir, edit.file)
		if _, err := before.Jsonnet(t.Context(), program); err != nil || !slices.Contains(before.Inputs, path) {
			t.Fatalf("%s is not among %v: %v", path, before.Inputs, err)
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("'"+edit.name+"'"), 0o644)); err != nil {
			t.Fatal(err)
		}
		if objects, err := (&render.Reader{CacheDir: cache}).Jsonnet(t.Context(), program); namesOf(objects) != edit.name {
			t.Errorf("got %q, %v; want %s", namesOf(objects), err, edit.name)
		}
	}
}
