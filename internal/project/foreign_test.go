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
	// A file's name may be followed by one of these, for its content.
	contents := strings.NewReplacer(
		"=sdk --", " --\n# Why.\n---\n- {version: v1, kind: Site, chart: site}",
		"=other --", " --\nkind: ConfigMap\ndata: {role: admin}",
		"=go --", " --\nlayout: [go.kubebuilder.io/v4]",
		"=helm --", " --\nlayout: [helm.sdk.operatorframework.io/v1]",
		"=command --", " --\nmanagers: [{command: run}]",
	)
	for _, test := range []struct {
		files, from, want string
		wantErr           bool
	}{
		{files: ".git/HEAD go.mod helm/watches.yaml=sdk helm/config/x", from: "helm/config", want: "helm"},
		{files: ".git/HEAD go.mod helm/watches.yaml=sdk helm/hack/main.go helm/chart_test.go", from: "helm", want: "helm"},
		{files: ".git/HEAD go.mod helm/watches.yaml helm/PROJECT=helm", from: "helm", want: "helm"},
		{files: ".git/HEAD go.mod hybrid/watches.yaml=sdk hybrid/main.go", from: "hybrid", want: "."},
		{files: ".git/HEAD go.mod config/watches.yaml=other", from: "config", want: "."},
		{files: ".git/HEAD go.mod op/PROJECT=go", from: "op", want: "."},
		{files: ".git/HEAD go.mod op/PROJECT=go op/go.mod", from: "op", want: "op"},
		{files: ".git/HEAD go.mod op/ctrldev.yaml op/cmd/main.go", from: "op/cmd", want: "."},
		{files: ".git/HEAD go.mod py/ctrldev.yaml", from: "py", want: "py"},
		{files: ".git/HEAD go.mod py/ctrldev.yaml=command py/api/types.go", from: "py", want: "py"},
		{files: ".git/HEAD go.mod py/Dockerfile", from: "py", want: "."},
		{files: ".git/HEAD PROJECT api/go.mod", from: "api", want: "."},
		{files: ".git/HEAD go.mod internal/PROJECT/x", from: "internal", want: "."},
		{files: ".git/HEAD Dockerfile src/main.py test/go.mod", from: "src", want: "."},
		{files: ".git/HEAD Dockerfile config/watches.yaml=other", from: "config", want: "."},
		{files: "go.mod repo/.git/HEAD repo/Dockerfile", from: "repo", want: "repo"},
		{files: "Dockerfile", from: ".", want: "."},
		{files: "Dockerfile src/main.py", from: "src", wantErr: true},
		{files: ".git/HEAD Dockerfile operator/go.mod", from: ".", wantErr: true},
	} {
		top := foreignTree(t, contents.Replace("-- "+strings.ReplaceAll(test.files, " ", " --\n-- ")+" --\n"))
		root, err := FindRoot(filepath.Join(top, test.from))
		if (err != nil) != test.wantErr || err == nil && root != filepath.Join(top, test.want) {
			t.Errorf("%+v: got %s, %v", test, root, err)
		}
	}
}

func TestGoComesBeforeAStockRuntime(t *testing.T) {
	const (
		files   = "-- go.mod --\nmodule example.com/op\n-- PROJECT --\n-- watches.yaml --\n- {version: v1, kind: Site, chart: site}\n"
		manager = "/main.go --\npackage main\nimport ctrl \"sigs.k8s.io/controller-runtime\"\nfunc main() { ctrl.NewManager(nil, ctrl.Options{}) }\n"
		plain   = "/main.go --\npackage main\nfunc main() {}\n"
		stock   = "-- Dockerfile --\nFROM x/helm-operator\n"
	)
	for more, want := range map[string]string{
		"-- cmd" + manager + stock:                  "./cmd",
		"-- cmd" + plain:                            "./cmd",
		"-- cmd/a" + manager + "-- cmd/b" + manager: "the manager could be any of ./cmd/a, ./cmd/b",
		"-- test/fake" + manager + stock:            "a Helm operator",
		"-- cmd/gen" + plain + stock:                "a Helm operator",
		"-- hack/gen" + plain:                       "a Helm operator",
	} {
		p, err := Load(t.Context(), foreignTree(t, files+more), config.Operator{})
		got := fmt.Sprint(err)
		if err == nil && p.Foreign != nil {
			got = p.Foreign.Title()
		} else if err == nil {
			got = p.Main.Package
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", more, got, want)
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
-- roles/site/tasks/main.yml --
-- certs/ca.pem --
-- requirements.yml --
-- config/samples/site.yaml --
`
	for dockerfile, want := range map[string]string{
		"ARG V=v1.40.0\nFROM x/helm-operator:$V\nCOPY watches.yaml ${HOME}/watches.yaml\nCOPY charts ${HOME}/charts/\nCOPY certs /etc/certs": "v1.40.0 [{watches.yaml watches.yaml} {charts charts}] certs/ca.pem requirements.yml",
		"\ufeffFROM x/helm-operator\r\nCOPY watch* requirements.yml ./\r\nCOPY charts/site/ c/s\r\n":                                         "v1.42.0 [{watches.yaml watches.yaml} {charts/site c/s}] requirements.yml",
		"FROM x/own-base\nCOPY watches.yaml /srv/\nCOPY charts /srv/charts\nCOPY --from=x /y /srv/y":                                         "v1.42.0 [{watches.yaml watches.yaml} {charts charts}] requirements.yml",
		"FROM x/helm-operator\nCOPY watches.yaml .\nCOPY charts /far":                                                                        "v1.42.0 [{watches.yaml watches.yaml} {charts _image/far}] requirements.yml",
		"FROM x/ansible-operator:v1.41.1\nCOPY watches.yaml ${HOME}/\nCOPY . ${HOME}/.ansible/collections/ansible_collections/a/b":           "v1.41.1 [{watches.yaml watches.yaml}] requirements.yml roles/site/tasks/main.yml",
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
		{dockerfile: "FROM a\nCOPY . .\nCOPY config /etc/op", want: "Dockerfile config/__init__.py config/crd.yaml src/app.yaml src/main.py"},
		{dockerfile: "FROM a\nCOPY . .\nCMD java -jar target/op.jar", want: "Dockerfile config/__init__.py src/app.yaml src/main.py target/op.jar"},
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
