package project_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
)

const defaultGoMod = "module example.com/fixture\n\nrequire k8s.io/api v0.34.1\n"

// TestLayouts detects each project in testdata. The lines before an archive's first file say what
// must be found, as "subject: value". For "note" and "error", the value is a part of the text.
func TestLayouts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no layouts")
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		must(t, err)
		name := strings.TrimSuffix(filepath.Base(path), ".txtar")
		t.Run(name, func(t *testing.T) { checkLayout(t, archive, extract(t, archive, t.TempDir())) })
		t.Run(name+" saved on Windows", func(t *testing.T) {
			saved := &txtar.Archive{}
			for _, file := range archive.Files {
				text := strings.ReplaceAll(string(file.Data), "\n", "\r\n")
				// The go command refuses a byte order mark in its own files.
				if name := filepath.Base(file.Name); name != "go.mod" && name != "go.work" {
					text = "\ufeff" + text
				}
				saved.Files = append(saved.Files, txtar.File{Name: file.Name, Data: []byte(text)})
			}
			link := filepath.Join(t.TempDir(), "link")
			must(t, os.Symlink(extract(t, saved, filepath.Join(t.TempDir(), "mes opérateurs [1]")), link))
			checkLayout(t, archive, link)
		})
	}
}

func checkLayout(t *testing.T, archive *txtar.Archive, dir string) {
	found := detect(t, dir)
	expected := map[string]bool{}
	for line := range strings.Lines(string(archive.Comment)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		key, want, _ := strings.Cut(line, ":")
		expected[key], want = true, strings.TrimSpace(want)
		got := found[key]
		if key == "note" || key == "error" {
			if !strings.Contains(got, want) {
				t.Errorf("%s is %q, want it to hold %q", key, got, want)
			}
		} else if cmp.Or(got, "none") != cmp.Or(want, "none") {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	for key, got := range found {
		if (key == "error" || strings.HasPrefix(key, "suite ")) && !expected[key] {
			t.Errorf("unexpected %s: %s", key, got)
		}
	}
}

func detect(t *testing.T, dir string) map[string]string {
	root, err := project.FindRoot(dir)
	must(t, err)
	settings, err := config.Load(root)
	must(t, err)
	p, err := project.Open(t.Context(), root, settings.Operator)
	must(t, err)
	report, err := p.Inspect(t.Context(), settings.K8s, settings.Test.Suites)

	found := map[string]string{"note": strings.Join(report.Notes, "\n"), "notes": strconv.Itoa(len(report.Notes))}
	for _, finding := range report.Findings {
		if subject := finding.Subject; found[subject] != "" && (subject == "program" || subject == "launched image") {
			finding.Value = found[subject] + "; " + finding.Value
		}
		found[finding.Subject] = finding.Value
		found[finding.Subject+" also"] = strings.Join(finding.Alternatives, ", ")
		found[finding.Subject+" evidence"] = finding.Evidence
		if finding.Evidence == "" || len(finding.Alternatives) > 0 && finding.Setting == "" {
			t.Errorf("%+v lacks its evidence, or the setting that settles it", finding)
		}
	}
	for _, suite := range report.Suites {
		found[strings.Join(append([]string{"suite", suite.Dir}, suite.Tags...), " ")] = string(suite.Kind)
	}
	if err != nil {
		found["error"] = fmt.Sprint(err, failure.Hints(err))
		return found
	}

	rendered, err := p.Render(t.Context())
	must(t, err)
	var kinds []string
	for _, object := range rendered.Objects {
		kinds = append(kinds, object.GetKind())
	}
	slices.Sort(kinds)
	found["objects"] = strings.Join(kinds, " ")
	for _, image := range rendered.Images {
		found["in "+strings.ReplaceAll(image.Name, ":", " ")] = fmt.Sprint(image.Programs, slices.Concat(image.Entrypoint, image.Cmd))
	}
	main := rendered.Managers[0]
	deployment, err := manifest.Decode[appsv1.Deployment](rendered.Objects.Find(main.Kind, main.Namespace, main.Workload))
	must(t, err)
	for _, container := range deployment.Spec.Template.Spec.Containers {
		if container.Name == main.Container {
			found["args"] = strings.Join(container.Args, " ")
		}
	}
	return found
}

// extract gives the project a go.mod if it has none.
func extract(t *testing.T, archive *txtar.Archive, dir string) string {
	t.Helper()
	write(t, dir, append([]txtar.File{{Name: "go.mod", Data: []byte(defaultGoMod)}}, archive.Files...))
	return dir
}

func write(t *testing.T, dir string, files []txtar.File) {
	t.Helper()
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, file.Data, 0o644))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
