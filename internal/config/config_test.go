package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
)

func load(t *testing.T, root, text string) (config.Config, error) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(root, config.FileName), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return config.Load(root)
}

func TestLoad(t *testing.T) {
	root := t.TempDir()
	want := config.Config{
		Version: 1, Up: config.Up{Webhooks: "off"},
		Operator: config.Operator{K8s: "1.30", Overlay: filepath.Join(root, "config/dev"), Samples: []string{"/elsewhere"}},
		Test:     config.Test{K8s: []string{"1.30"}, JUnit: filepath.Join(root, "junit.xml")},
	}
	const clean = "version: 1\nk8s: 1.30\nwebhooks: off\noverlay: config/dev\nsamples: [/elsewhere]\ntest:\n  k8s: [1.30]\n  junit: junit.xml\n"
	for name, text := range map[string]string{
		"clean":           clean,
		"Windows":         "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"empty documents": "---\n# nothing\n---\n" + clean + "hooks:\n---\n",
		"lists of one":    strings.NewReplacer("[", "", "]", "").Replace(clean),
		"anchors":         strings.NewReplacer("k8s: 1.30", "k8s: &v 1.30", "[1.30]", "*v").Replace(clean),
		"JSON":            `{"version": 1, "k8s": "1.30", "webhooks": "off", "overlay": "config/dev", "samples": ["/elsewhere"], "test": {"k8s": ["1.30"], "junit": "junit.xml"}}`,
	} {
		if got, err := load(t, root, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestLoadNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"version: 1\n\noverlya: x":                 `ctrldev.yaml:3: unknown key "overlya" [did you mean "overlay"?]`,
		"nodeImage: x":                             `did you mean "node-image"?`,
		"junit: x":                                 `did you mean "test.junit"?`,
		"test:\n  k9s: x":                          `:2: unknown key "test.k9s" [did you mean "test.k8s"?]`,
		"test:\n  suites:\n  - tag: x":             `:3: unknown key "test.suites.tag" [did you mean "test.suites.tags"?]`,
		"version: 2\nnovelty: x":                   "has version 2",
		"managers: [{run: host}]":                  "item 1 of managers needs a name or a workload",
		"managers: [{name: ../x}]":                 `name "../x" is not like a workload's`,
		"managers: [{name: a, run: cloud}]":        `run of manager a is "cloud"`,
		"managers: [{name: a}, {workload: a}]":     "managers has a twice",
		"managers: [{name: a, worklaod: b}]":       `did you mean "managers.workload"?`,
		"builds: [{main: a}]":                      "item 1 of builds needs an image, and at most one of main and dockerfile",
		"port: high":                               ":1: port must be a whole number",
		"wait: maybe":                              ":1: wait must be true or false",
		"env: {A: b}":                              ":1: env must be a list",
		"hooks:\n  before-up:\n  - echo a: b":      ":3: each item of hooks.before-up must be one piece of text",
		"crds: [https://example.com/x]":            "must be a path, not a URL",
		"manifests: [http://example.com/x]":        ":1: http://example.com/x is not an https URL [use https",
		"manifests: ['https://a/x#md5=1']":         "ends in #md5=1, which is no checksum",
		"operands: [{port: 1, address: 'a:1'}]":    "needs a selector",
		"operands: [{selector: {app: a}}]":         "as for `kubectl get -l`",
		"operands: [{selector: 'a b'}]":            "is no label selector",
		"operands: {selector: a, port: 70000}":     "needs the pod's port",
		"operands: {selector: a, port: 1}":         "needs an address, as HOST:PORT",
		"operands: [{selectr: a}]":                 `did you mean "operands.selector"?`,
		"operands: [a]":                            "operands must hold keys",
		"addons:\n- {version: 1}":                  ":2: each item of addons needs a chart",
		"addons:\n-":                               "each item of addons needs a chart",
		"addons: [{chart: a, value: b}]":           `did you mean "addons.values"?`,
		"addons: [{chart: a, repo: b}]":            "chart: https://HOST/PATH/NAME",
		"addons: [{chart: a, values: [[b]]}]":      "addons.values must be",
		"addons: [{chart: a, values: &a {b: *a}}]": "contains itself",
		"test: {suites: [&a {env: [" + strings.Repeat("a,", 999) + "]}" + strings.Repeat(",*a", 999) + "]}": "more than the limit",

		"- a":                      "the file must hold keys",
		"run: pod\nrun: host":      "line 2",
		"run: pod\n---\nrun: host": "a second document",
		"run: [pod":                "line 1",
		"hooks: &a {<<: *a}":       "contains itself",
		strings.Repeat("#", 2<<20): "larger than the limit",
	} {
		_, err := load(t, t.TempDir(), text)
		if got := fmt.Sprint(err, " ", failure.Hints(err)); !strings.Contains(got, want) || failure.ExitCode(err) != failure.ExitMisuse {
			t.Errorf("%.40q: got %s, want %s", text, got, want)
		}
	}
}

func TestComplete(t *testing.T) {
	file := config.Config{
		Debug:    config.Debug{Port: 1, Wait: true},
		Operator: config.Operator{K8s: "file", Chart: "file", Args: []string{"file"}, Packaging: config.Packaging{Bundle: "file"}},
		Test:     config.Test{K8s: []string{"file"}}, OLM: config.OLM{Version: "file"},
	}
	for _, test := range []struct {
		command, flag string
		parsed        config.Config
		want          func(*config.Config)
	}{
		{"debug", "", config.Config{Debug: config.Debug{Port: 56268}}, func(*config.Config) {}},
		{"debug", "wait", config.Config{}, func(c *config.Config) { c.Wait = false }},
		{"up", "k8s", config.Config{Operator: config.Operator{K8s: "flag"}}, func(c *config.Config) { c.K8s = "flag" }},
		{"test", "k8s", config.Config{Test: config.Test{K8s: []string{"flag"}}}, func(c *config.Config) { c.Test.K8s = []string{"flag"} }},
		{"test", "port", config.Config{Debug: config.Debug{Port: 2}}, func(c *config.Config) { c.Port = 2 }},
		{"up", "overlay", config.Config{Operator: config.Operator{Overlay: "flag"}}, func(c *config.Config) { c.Overlay, c.Chart, c.Bundle = "flag", "", "" }},
		{"bundle", "jsonnet", config.Config{}, func(c *config.Config) { c.Chart = "" }},
		{"bundle", "version", config.Config{OLM: config.OLM{Version: "flag"}}, func(c *config.Config) { c.OLM.Version = "flag" }},
		{"up", "", config.Config{Operator: config.Operator{Args: []string{"given"}}}, func(c *config.Config) { c.Args = []string{"given"} }},
	} {
		got, want := test.parsed, file
		got.Complete(file, test.command, func(flag string) bool { return flag == test.flag })
		if test.want(&want); !reflect.DeepEqual(got, want) {
			t.Errorf("%s --%s: got %+v, want %+v", test.command, test.flag, got, want)
		}
	}
}

type schema struct {
	Description          string
	Type                 json.RawMessage
	Items                *schema
	Properties           map[string]schema
	AdditionalProperties *bool
}

func TestSchemaAndManualHaveEveryKey(t *testing.T) {
	text, err := os.ReadFile("../../docs/ctrldev.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	var root schema
	if err := json.Unmarshal(text, &root); err != nil {
		t.Fatal(err)
	}
	types := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Slice: "array", reflect.Struct: "object"}

	var compare func(section reflect.Type, described schema, prefix string)
	compare = func(section reflect.Type, described schema, prefix string) {
		if described.AdditionalProperties == nil || *described.AdditionalProperties {
			t.Errorf("the schema allows unknown keys in %q", prefix)
		}
		var keys []string
		for _, field := range reflect.VisibleFields(section) {
			if field.Anonymous {
				continue
			}
			key := field.Tag.Get("yaml")
			keys = append(keys, key)
			switch property := described.Properties[key]; {
			case property.Description == "" || !strings.Contains(string(property.Type), types[field.Type.Kind()]):
				t.Errorf("docs/ctrldev.schema.json must describe %s%s, of type %s", prefix, key, types[field.Type.Kind()])
			case field.Type.Kind() == reflect.Struct:
				compare(field.Type, property, prefix+key+".")
			case field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct && field.Type != reflect.TypeFor[config.Values]():
				compare(field.Type.Elem(), *property.Items, prefix+key+".")
			case !strings.Contains(string(manual), "\n| `"+prefix+key+"`"):
				t.Errorf("docs/configuration.md has no row for %s%s", prefix, key)
			}
		}
		for key := range described.Properties {
			if !slices.Contains(keys, key) {
				t.Errorf("the schema has %s%s, and Config does not", prefix, key)
			}
		}
	}
	compare(reflect.TypeFor[config.Config](), root, "")
}

func TestTheFileIsNeverPassedOver(t *testing.T) {
	for _, name := range []string{"ctrldev.yml", "Ctrldev.yaml", "ctrldev.YAML"} {
		root := t.TempDir()
		// UTF-16, as PowerShell writes it.
		text := "\xff\xfe" + strings.Join(strings.Split("manifests: https://example.com/a//b", ""), "\x00") + "\x00"
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if got, err := config.Load(root); err != nil || !slices.Equal(got.Manifests, []string{"https://example.com/a//b"}) {
			t.Errorf("%s: got %v, %v", name, got.Manifests, err)
		}
	}
	root := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(root, config.FileName), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := config.Load(root); !strings.Contains(fmt.Sprint(err), "not a regular file") {
		t.Errorf("a named pipe: %v", err)
	}
}
