package kinds_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/ctrldev/ctrldev/internal/project/kinds"
)

// gadgetCRD has a mark by which to tell the copy, and more lines for its spec.
func gadgetCRD(mark, version, more string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.gadgets.example.org
  labels:
    mark: %s
spec:
  group: gadgets.example.org
  names: {kind: Gadget, plural: gadgets}
  versions:
  - {name: %s, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
%s`, mark, version, more)
}

// serve makes modules, given as txtar archives, the only ones that the go command can find.
func serve(t *testing.T, modules map[string]string) {
	proxy := t.TempDir()
	for path, archive := range modules {
		goMod := "module " + path + "\n"
		if !strings.Contains(archive, "-- go.mod --") {
			archive += "-- go.mod --\n" + goMod
		}
		var zipped bytes.Buffer
		must(t, zip.CreateFromDir(&zipped, module.Version{Path: path, Version: "v1.0.0"}, write(t, archive)))
		must(t, txtar.Write(&txtar.Archive{Files: []txtar.File{
			{Name: path + "/@v/v1.0.0.info", Data: []byte(`{"Version":"v1.0.0"}`)},
			{Name: path + "/@v/v1.0.0.mod", Data: []byte(goMod + "go 1.999\n")},
			{Name: path + "/@v/v1.0.0.zip", Data: zipped.Bytes()},
		}}, proxy))
	}
	t.Setenv("GOPROXY", "file://"+proxy)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	// The cache is read-only, which TempDir could not remove.
	t.Cleanup(func() { must(t, exec.Command("go", "clean", "-modcache").Run()) })
}

func find(t *testing.T, finder *kinds.Finder, objects string) (string, error) {
	t.Helper()
	found, err := survey(t, finder, objects, kinds.Manager{})
	must(t, err)
	if len(found.Kinds) != 1 {
		t.Fatalf("want one kind, got %+v", found.Kinds)
	}
	definition, err := finder.Find(t.Context(), found.Kinds[0])
	if err != nil {
		return "", err
	}
	text, err := definition.CRD.MarshalJSON()
	return string(text), err
}

func TestFind(t *testing.T) {
	const (
		user = "-- go.mod --\nmodule m\nrequire example.org/gadgets/api v1.0.0\n-- main.go --\n" + header + "var _ = gadgets.Gadget{}\n"
		v2   = "  - {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}\n"
	)
	template := "{{- if .Values.crds }}\n" + strings.Replace(gadgetCRD("chart", "v1", `  {{- if .Values.convert }}
  conversion:
    strategy: Webhook
    webhook: {clientConfig: {service: {name: {{ include "name" . }}-webhook, namespace: {{ .Release.Namespace | quote }} }}}
  {{- else }}
  conversion: [broken
  {{- end }}
{{- end }}
`), "  labels:\n", "  labels:\n    {{- include \"labels\" . | nindent 4 }}\n    app: {{ .Chart.Name }}\n    app.kubernetes.io/managed-by: Helm\n", 1)

	for name, test := range map[string]struct {
		module, parent, project, types string
		generated                      string
		want, lack                     []string
	}{
		"the standard channel": {
			module: "-- crd/experimental/g.yaml --\n" + gadgetCRD("x", "v1", "") + "-- crd/standard/g.yaml --\n" + gadgetCRD("standard", "v1", "") +
				"-- test/g.yaml --\n" + gadgetCRD("t", "v1", "") + "-- patch.yaml --\n" + strings.Split(gadgetCRD("p", "v1", ""), "  versions")[0],
			want: []string{`"mark":"standard"`},
		},
		"the channel that has the version": {
			module: "-- crd/experimental/g.yaml --\n" + gadgetCRD("experimental", "v1", "") + "-- crd/standard/g.yaml --\n" + gadgetCRD("s", "v2", ""),
			want:   []string{`"mark":"experimental"`},
		},
		"a Helm template in the parent module": {
			parent: "-- charts/g/templates/crd.yaml --\n" + template,
			want:   []string{`"labels":{"mark":"chart"}`}, lack: []string{"conversion"},
		},
		"a conversion webhook": {
			module: "-- g.yaml --\n" + gadgetCRD("m", "v2", v2+"  conversion: {strategy: Webhook}\n"),
			want:   []string{`"storage":true}]`}, lack: []string{"conversion", `"storage":true},`},
		},
		"types alone": {
			types:     strings.Replace(gadgetTypes, "type Gadget ", "// +genclient\n// +genclient:nonNamespaced\n\ntype Gadget ", 1),
			generated: gadgetCRD("generated", "v1", ""), want: []string{`"mark":"generated"`, `"scope":"Cluster"`},
		},
		"the project's copy": {project: "-- test/crds/g.yaml --\n" + gadgetCRD("copy", "v1", ""), want: []string{`"mark":"copy"`}},
	} {
		t.Run(name, func(t *testing.T) {
			if test.types == "" {
				test.types = gadgetTypes
			}
			serve(t, map[string]string{"example.org/gadgets/api": "-- v1/types.go --\n" + test.types + test.module, "example.org/gadgets": test.parent})
			root, cache := write(t, user+test.project), t.TempDir()
			got, err := find(t, &kinds.Finder{Root: root, CacheDir: cache, Generate: func(context.Context, string) ([]byte, error) {
				return []byte(test.generated), errors.New("one of the types has a float")
			}}, "")
			must(t, err)
			for _, text := range test.want {
				if !strings.Contains(got, text) {
					t.Errorf("%s is not in %s", text, got)
				}
			}
			for _, text := range test.lack {
				if strings.Contains(got, text) {
					t.Errorf("%s is in %s", text, got)
				}
			}
			t.Setenv("GOPROXY", "off")
			offline := &kinds.Finder{Root: root, CacheDir: cache, Generate: func(context.Context, string) ([]byte, error) { return nil, errors.New("offline") }}
			if again, err := find(t, offline, ""); err != nil || again != got {
				t.Errorf("offline: got %s, %v", again, err)
			}
		})
	}
}

func TestFindSaysWhyNot(t *testing.T) {
	serve(t, nil)
	t.Setenv("GOPROXY", "off")
	finder := &kinds.Finder{Root: write(t, "-- go.mod --\nmodule m\n-- main.go --\npackage main\n"), CacheDir: t.TempDir()}
	if _, err := find(t, finder, role("x.example.org", "things")); !errors.Is(err, kinds.ErrUnknown) {
		t.Errorf("of an unknown kind: got %v", err)
	}
	_, err := find(t, finder, role("monitoring.coreos.com", "prometheuses"))
	if text := fmt.Sprint(err); !strings.Contains(text, "prometheus-operator@v0.") || !strings.Contains(text, "cannot be downloaded") || !strings.Contains(text, "GOPROXY=off") {
		t.Errorf("offline: got %v", err)
	}
}
