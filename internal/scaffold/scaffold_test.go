package scaffold

import (
	"cmp"
	"context"
	"errors"
	"go/format"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/failure"
)

var defaults = Options{Template: DefaultTemplate, Module: DefaultModule(DefaultTemplate), Domain: DefaultDomain}

func TestRefusesNames(t *testing.T) {
	for _, test := range []struct{ template, module, domain, want string }{
		{template: "nope", want: `no template "nope"`},
		{template: "common", want: "no template"},
		{template: "markdownview/api", want: "no template"},
		{module: "has space", want: "--module"},
		{module: "a/../b", want: "--module"},
		{module: "a\"b", want: "--module"},
		{module: "example.org/x@v1", want: "--module"},
		{module: "example.org/x/v1", want: "ends in a version"},
		{module: "std", want: "reserves"},
		{module: "k8s.io/api", want: "depends on"},
		{domain: "Example.org", want: "DNS name"},
		{domain: "a..b", want: "DNS name"},
		{domain: "../up", want: "DNS name"},
		{domain: "a.org\n", want: "DNS name"},
		{domain: strings.Repeat("a.", 100) + "org", want: "at most 200"},
		{domain: "k8s.io", want: "reserved"},
		{domain: "x.kubernetes.io", want: "reserved"},
	} {
		options := Options{
			Template: cmp.Or(test.template, DefaultTemplate),
			Module:   cmp.Or(test.module, defaults.Module),
			Domain:   cmp.Or(test.domain, DefaultDomain),
		}
		dir := t.TempDir()
		err := Write(t.Context(), filepath.Join(dir, "new"), options)
		if failure.ExitCode(err) != failure.ExitMisuse || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, want a misuse that says %q", options, err, test.want)
		}
		wantEntries(t, dir, 0)
	}
}

// The names are made of words that YAML reads as other types, and of the templates' own placeholders.
func TestAnyNamesGiveAWellFormedProject(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"a", "zz", "1", "5", "true", "null", "x-y", "example.com", "example-com", "markdownview"}
	join := func(separator string) string {
		picked := make([]string, 1+random.IntN(3))
		for i := range picked {
			picked[i] = words[random.IntN(len(words))]
		}
		return strings.Join(picked, separator)
	}

	for range 40 {
		options := Options{Template: DefaultTemplate, Name: cmp.Or(nameOf(join(" ")), "no"), Module: join("/"), Domain: join(".")}
		if err := options.check(); err != nil {
			t.Fatal(err)
		}
		files, err := render(options)
		if err != nil {
			t.Fatal(err)
		}
		byPath := map[string][]byte{}
		for _, file := range files {
			byPath[file.path] = file.content
			if filepath.Ext(file.path) == ".go" {
				if formatted, err := format.Source(file.content); err != nil || string(formatted) != string(file.content) {
					t.Errorf("%+v: %s is not as gofmt writes it (%v)", options, file.path, err)
				}
			}
		}

		var project struct{ Domain, Repo, ProjectName any }
		if err := yaml.Unmarshal(byPath["PROJECT"], &project); err != nil || project.Domain != options.Domain || project.Repo != options.Module || project.ProjectName != options.Name {
			t.Errorf("%+v: PROJECT has %+v (%v)", options, project, err)
		}
		if module := modfile.ModulePath(byPath["go.mod"]); module != options.Module {
			t.Errorf("%+v: go.mod names %s", options, module)
		}
		if crd := "config/crd/bases/view." + options.Domain + "_markdownviews.yaml"; byPath[crd] == nil {
			t.Errorf("%+v: there is no %s", options, crd)
		}
	}
}

func TestNameOfADirectory(t *testing.T) {
	for dir, want := range map[string]string{
		"a/cacheop/": "cacheop", "My Operator (2)": "my-operator-2", "3d_printer": "d-printer", "kube-cache": "kubecache",
		strings.Repeat("abc-", 20): strings.Repeat("abc-", 9) + "abc", "/": "", "日本": "", "kube": "", "v1": "",
	} {
		if got := nameOf(dir); got != want {
			t.Errorf("%s: got %q, want %q", dir, got, want)
		}
	}
}

func TestLeavesWhatIsThere(t *testing.T) {
	for name, put := range map[string]func(dir string) error{
		"a file of the template":   func(dir string) error { return os.WriteFile(filepath.Join(dir, "go.mod"), nil, 0o600) },
		"a file for its directory": func(dir string) error { return os.WriteFile(filepath.Join(dir, "internal"), nil, 0o600) },
		"a link to nothing":        func(dir string) error { return os.Symlink("gone", filepath.Join(dir, "Makefile")) },
		// This one is met only after most files have been written.
		"a link for its directory": func(dir string) error { return os.Symlink("gone", filepath.Join(dir, "internal")) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := put(dir); err != nil {
				t.Fatal(err)
			}
			if err := Write(t.Context(), dir, defaults); err == nil || len(failure.Hints(err)) == 0 {
				t.Errorf("got %v, want a refusal with a next step", err)
			}
			wantEntries(t, dir, 1)
		})
	}
}

func TestInterruptedWritesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	if err := Write(ctx, filepath.Join(dir, "a", "b"), defaults); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantEntries(t, dir, 0)
}

func wantEntries(t *testing.T, dir string, want int) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != want {
		t.Errorf("the directory holds %v (%v), want %d entries", entries, err, want)
	}
}
