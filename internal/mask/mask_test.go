package mask_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/mask"
)

func TestText(t *testing.T) {
	masker := mask.New([]string{"true", "hunter2", "hunter2-longer", "two\n\"lines\"\n", "a<b&c/d e", "[db]\nthe-second-long-line\n"})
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

		`a\u003cb\u0026c/d e or a%3Cb%26c%2Fd+e`: "REDACTED or REDACTED",
		"data: [104 117 110 116 101 114 50]":     "data: REDACTED",
		"[db] has the-second-long-line":          "[db] has REDACTED",

		"a\n-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----\nb": "a\nREDACTED\nb",
	} {
		if got := masker.Text(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestObject(t *testing.T) {
	for _, text := range []string{
		`{apiVersion: v1, kind: Secret, metadata: {annotations: {copy: pin}}, data: {kept: pin}}`,
		`{apiVersion: example.com/v1, kind: App, spec: {jobs: [{containers: [{env: [{name: kept, value: pin}]}]}]}}`,
		`{apiVersion: example.com/v1, kind: App, spec: {password: pin, db: {apiKey: pin}, secretName: kept}}`,
		`{apiVersion: example.com/v1, kind: App, spec: {args: [--client-secret, pin, kept]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: kept, annotations: {kubectl.kubernetes.io/last-applied-configuration: pin}}}`,
	} {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(text), &object); err != nil {
			t.Fatal(err)
		}
		mask.New(nil).Object(&object)
		masked, err := yaml.Marshal(object.Object)
		if err != nil || strings.Contains(string(masked), "pin") || !strings.Contains(string(masked), "kept") {
			t.Errorf("%s became\n%s", text, masked)
		}
	}
}
