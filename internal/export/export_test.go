package export

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMaskText(t *testing.T) {
	masker := newMasker([]string{"true", "hunter2", "hunter2-longer", "two\n\"lines\"\n"})
	for text, want := range map[string]string{
		"enabled=true for secret db-token":         "enabled=true for secret db-token",
		"hunter2, aHVudGVyMg== and hunter2-longer": "REDACTED, REDACTED and REDACTED",
		`{"v":"two\n\"lines\"\n"}`:                 `{"v":"REDACTED"}`,
		"postgres://app:p@ss@db:5432/x":            "postgres://app:REDACTED@db:5432/x",
		"https://127.0.0.1:6443/api?a=b@c":         "https://127.0.0.1:6443/api?a=b@c",
		"Authorization: Bearer abcdef.0123456789":  "Authorization: Bearer REDACTED",
		"got eyJhbGciOiJSUzI1.eyJzdWIiOiJ4.c2ln.":  "got REDACTED.",
		`--db-password=abc {"apiKey": "def"}`:      `--db-password=REDACTED {"apiKey": "REDACTED"}`,
		"client-key-data: LS0tLS1CRUdJTiBSU0E=\n":  "client-key-data: REDACTED\n",

		"--client-secret=abc --secret-name=tls":   "--client-secret=REDACTED --secret-name=tls",
		"db:\n  token: a b\n  secretName: tls\n":  "db:\n  token: REDACTED\n  secretName: tls\n",
		"login with password: abc failed":         "login with password: REDACTED failed",
		"cannot get the token: connection closed": "cannot get the token: connection closed",

		"a\n-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----\nb": "a\nREDACTED\nb",
	} {
		if got := masker.text(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestMaskObject(t *testing.T) {
	for _, text := range []string{
		`{apiVersion: v1, kind: Secret, metadata: {annotations: {copy: pin}}, data: {kept: pin}}`,
		`{apiVersion: example.com/v1, kind: App, spec: {jobs: [{containers: [{env: [{name: kept, value: pin}]}]}]}}`,
		`{apiVersion: example.com/v1, kind: App, spec: {password: pin, db: {apiKey: pin}, secretName: kept}}`,
		`{apiVersion: example.com/v1, kind: App, spec: {args: [--client-secret, pin, kept]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: kept, annotations: {kubectl.kubernetes.io/last-applied-configuration: pin}}}`,
	} {
		var object unstructured.Unstructured
		must(t, yaml.Unmarshal([]byte(text), &object))
		newMasker(nil).object(&object)
		masked, err := yaml.Marshal(object.Object)
		must(t, err)
		if strings.Contains(string(masked), "pin") || !strings.Contains(string(masked), "kept") {
			t.Errorf("%s became\n%s", text, masked)
		}
	}
}

func TestWriteWithoutACluster(t *testing.T) {
	project := state.HomeAt(t.TempDir()).Project("/app")
	for name, text := range map[string]string{
		"local/etcd.log":  strings.Repeat("filler\n", maxLogSize/5) + "the last words, with hunter2",
		"local/audit.log": "whole objects",
		"local/ca.key":    "a key",
	} {
		must(t, state.WriteFile(project.Path(name), []byte(text), 0o600))
	}
	must(t, Conceal(project, []string{"PASSWORD=hunter2"}))

	dir := t.TempDir()
	must(t, Write(t.Context(), dir, Sources{
		Project: project,
		Status:  struct{ State string }{"stopped"},
		ManagerLog: func(_ context.Context, to io.Writer) error {
			_, _ = io.WriteString(to, "started with hunter2\n")
			return errors.New("the pod went")
		},
	}))

	want := map[string]string{
		"status.json":            `"State": "stopped"`,
		"manager.log":            "started with REDACTED",
		"ctrldev/local/etcd.log": "the last words, with REDACTED",
		"problems.txt":           "manager.log: the pod went",
	}
	files := os.DirFS(dir)
	must(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, path)
		if wanted, ok := want[path]; !ok || !strings.Contains(string(text), wanted) || len(text) > maxLogSize+100 {
			t.Errorf("%s has %d bytes, and should have %q", path, len(text), wanted)
		}
		delete(want, path)
		return err
	}))
	if len(want) > 0 {
		t.Errorf("missing: %v", want)
	}
}
