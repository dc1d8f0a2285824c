package project

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/ctrldev/ctrldev/internal/build/fileset"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/state"
)

func foreignTree(t *testing.T, archive string) string {
	t.Helper()
	root := resolveLinks(t.TempDir())
	for _, file := range txtar.Parse([]byte(archive)).Files {
		if err := state.WriteFile(filepath.Join(root, file.Name), file.Data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestRootWithoutGo(t *testing.T) {
	for _, test := range []struct{ files, from, want string }{
		{".git/HEAD go.mod helm/watches.yaml helm/config/x", "helm/config", "helm"},
		{".git/HEAD go.mod py/ctrldev.yaml", "py", "py"},
		{".git/HEAD go.mod py/Dockerfile", "py", "."},
		{".git/HEAD PROJECT api/go.mod", "api", "."},
		{".git/HEAD go.mod internal/PROJECT/x", "internal", "."},
		{".git/HEAD Dockerfile src/main.py test/go.mod", "src", "."},
		{"go.mod repo/.git/HEAD repo/Dockerfile", "repo", "repo"},
		{"Dockerfile", ".", "."},
		{"Dockerfile src/main.py", "src", "is not in an operator's project"},
		{".git/HEAD Dockerfile operator/go.mod", ".", "is not in an operator's project"},
	} {
		top := foreignTree(t, "-- "+strings.ReplaceAll(test.files, " ", " --\n-- ")+" --\n")
		root, err := FindRoot(filepath.Join(top, test.from))
		if err == nil && root != filepath.Join(top, test.want) || err != nil && !strings.Contains(err.Error(), test.want) || err != nil && test.want == "." {
			t.Errorf("in %s of %s: %s (%v), want %s", test.from, test.files, root, err, test.want)
		}
	}
}

func listed(t *testing.T, root string, read func() (*fileset.Set, error)) string {
	t.Helper()
	set, err := read()
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(strings.Join(set.List(), " "), root+"/", "")
}

func TestMakings(t *testing.T) {
	const files = `
-- watches.yaml --
- {version: v1, kind: Site, chart: charts/site}
- {version: v1, kind: Far, chart: /far/site}
-- charts/site/Chart.yaml --
-- certs/ca.pem --
-- requirements.yml --
-- config/samples/site.yaml --
`
	for dockerfile, want := range map[string]string{
		"ARG V=v1.40.0\nFROM x/helm-operator:$V\nCOPY watches.yaml ${HOME}/watches.yaml\nCOPY charts ${HOME}/charts/\nCOPY certs /etc/certs": "v1.40.0 [{watches.yaml watches.yaml} {charts charts}] certs/ca.pem requirements.yml",
		"\ufeffFROM x/helm-operator\r\nCOPY watch* requirements.yml ./\r\nCOPY charts/site/ c/s\r\n":                                         "v1.42.0 [{watches.yaml watches.yaml} {charts/site c/s}] requirements.yml",
		"FROM x/own-base\nCOPY watches.yaml /srv/\nCOPY charts /srv/charts\nCOPY --from=x /y /srv/y":                                         "v1.42.0 [{watches.yaml watches.yaml} {charts charts}] requirements.yml",
		"FROM x/helm-operator\nCOPY watches.yaml .\nCOPY charts /far":                                                                        "v1.42.0 [{watches.yaml watches.yaml} {charts _image/far}] requirements.yml",
		"FROM x/helm-operator:v1.41.1\nCOPY . .":                                                                                             "v1.41.1 [{watches.yaml watches.yaml} {helm-charts helm-charts} {charts/site charts/site}] requirements.yml",
	} {
		root := foreignTree(t, files+"-- Dockerfile --\n"+dockerfile)
		p, err := Load(t.Context(), root, config.Operator{})
		if err != nil {
			t.Fatal(err)
		}
		makings := p.Foreign.Read()
		version, _ := makings.Version()
		if got := fmt.Sprint(version, " ", makings.Operator().Copies, " ", listed(t, root, makings.ImageFiles)); got != want {
			t.Errorf("%q gives\n%s, want\n%s", dockerfile, got, want)
		}
	}
}

func TestWhatRestartsACommand(t *testing.T) {
	const files = "-- README.md --\n-- config/__init__.py --\n-- config/crd.yaml --\n-- op.log --\n-- src/app.yaml --\n-- src/main.py --\n-- target/op.jar --\n"
	for _, test := range []struct{ dockerfile, watch, want string }{
		{want: "config/__init__.py src/app.yaml src/main.py"},
		{watch: "!config", want: "src/app.yaml src/main.py"},
		{watch: "target/*.jar", want: "target/op.jar"},
		{dockerfile: "FROM a AS b\nCOPY src/*.py .\nFROM c\nCOPY --from=b /config /", want: "src/main.py"},
	} {
		root := foreignTree(t, files)
		if test.dockerfile != "" {
			root = foreignTree(t, files+"-- Dockerfile --\n"+test.dockerfile)
		}
		p, err := Load(t.Context(), root, config.Operator{Managers: []config.Manager{{Command: []string{"run"}, Watch: strings.Fields(test.watch)}}})
		if err != nil {
			t.Fatal(err)
		}
		if got := listed(t, root, p.Foreign.Read().Watched); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAManagerInAnotherLanguageBesideOneInGo(t *testing.T) {
	const workload = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec: {template: {spec: {containers: [{name: %[1]s, image: %[1]s}]}}}
`
	root := foreignTree(t, `-- go.mod --
module example.com/both
require k8s.io/client-go v0.37.2
-- main.go --
package main
func main() {}
-- agent/Dockerfile --
FROM python
-- deploy/all.yaml --
`+fmt.Sprintf(workload, "agent")+fmt.Sprintf(workload, "manager"))
	p, err := Load(t.Context(), root, config.Operator{Managers: []config.Manager{{Name: "agent", Dockerfile: "agent/Dockerfile"}}})
	if err != nil {
		t.Fatal(err)
	}
	rendered, err := p.Render(t.Context())
	if err != nil || len(rendered.Managers) != 2 || len(rendered.Images) != 2 {
		t.Fatalf("%v, with %+v", err, rendered)
	}
	if main, agent := rendered.Managers[0], rendered.Managers[1]; main.Package != "." || main.Foreign != nil || agent.Foreign == nil || !agent.NeedsNode ||
		rendered.Images[1].Dockerfile != filepath.Join(root, "agent/Dockerfile") {
		t.Errorf("got %+v", rendered)
	}
}
