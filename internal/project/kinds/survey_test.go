package kinds_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/project/kinds"
)

const gadgetTypes = `// +groupName=gadgets.example.org
package v1

type Gadget struct{ metav1.TypeMeta }

type GadgetList struct {
	metav1.TypeMeta
}

type Part struct{}
`

const header = `package main

import (
	"flag"
	"os"

	gadgets "example.org/gadgets/api/v1"
	prom "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write returns a new directory with the files of a txtar archive.
func write(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, txtar.Write(txtar.Parse([]byte(archive)), dir))
	return dir
}

func survey(t *testing.T, finder *kinds.Finder, objects string, m kinds.Manager) (_ *kinds.Survey, err error) {
	t.Helper()
	m.Tree, err = gosource.Scan(t.Context(), finder.Root, nil)
	must(t, err)
	m.Files = m.Tree.Reach(m.Tree.Own()[0].Built(nil), nil)
	m.Objects, err = manifest.Parse("objects", []byte(objects))
	must(t, err)
	return finder.Survey(t.Context(), m)
}

func role(group, resources string) string {
	return fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [%q], resources: [%s], verbs: [get]}]}\n", group, resources)
}

func manager(t *testing.T, code string) *kinds.Finder {
	t.Helper()
	return &kinds.Finder{ReadOnly: true, Root: write(t, `
-- go.mod --
module example.com/m
require (
	example.org/gadgets v1.0.0
	github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring v0.0.1
)
-- vendor/example.org/gadgets/api/v1/types.go --
`+gadgetTypes+"-- main.go --\n"+header+code+"\n")}
}

func TestWhatIsInstalled(t *testing.T) {
	const (
		certManager = "+CertificateRequest +Certificate +ClusterIssuer +Issuer"
		probe       = "\nfunc has() bool { _, err := d.ServerResourcesForGroupVersion(\"gadgets.example.org/v1\"); return err == nil }"
		flagged     = "func main() { flag.BoolVar(&o.Gadgets, \"gadgets\", %v, \"\") }\nfunc setup() { if r.gadgets { b.Owns(&gadgets.Gadget{}) } }"
	)
	for name, test := range map[string]struct {
		code, objects string
		args, asked   []string
		env           map[string]string
		// want has + before a kind to install, and - before one that stays absent.
		want string
	}{
		"an import alone":           {code: "func main() { gadgets.AddToScheme(s); _ = gadgets.Part{} }"},
		"a package that is not run": {code: "-- other/other.go --\n" + header + "var _ = gadgets.Gadget{}"},
		"a test":                    {code: "-- main_test.go --\n" + header + "var _ = gadgets.Gadget{}"},
		"a list":                    {code: "func f() { var all gadgets.GadgetList }", want: "+Gadget"},
		"a use that the spec asks for": {
			code: "func f() { if w.Spec.Enabled { c.Create(&prom.ServiceMonitor{}) } }", want: "+ServiceMonitor",
		},
		"unstructured, by constants": {
			code: "const group = \"autoscaling.k8s.io\"\nvar k = schema.GroupVersionKind{Group: group, Version: \"v1\", Kind: \"VerticalPodAutoscaler\"}",
			want: "+VerticalPodAutoscaler",
		},
		"unstructured, by setters":  {code: `func f() { u.SetAPIVersion("gateway.networking.k8s.io/v1"); u.SetKind("HTTPRoute") }`, want: "+HTTPRoute"},
		"an annotation":             {code: `func f() { u.SetAPIVersion("v1"); a["cert-manager.io/issuer"] = "Issuer" }`},
		"a role":                    {objects: role("snapshot.storage.k8s.io", "volumesnapshots/status") + role("x.example.org", "things"), want: "+VolumeSnapshot +things"},
		"a role for built-in kinds": {objects: role("networking.k8s.io", "ingresses") + role("metrics.k8s.io", "pods") + role("*", `"*"`)},
		"a role for cert-manager, though the code probes": {
			code: `func has() bool { m.RESTMapping(schema.GroupKind{Group: "cert-manager.io"}) }`, objects: role("cert-manager.io", `"*"`), want: certManager,
		},
		"a kind that the manifests define": {
			code:    "func f() { b.Owns(&gadgets.Gadget{}) }",
			objects: "{apiVersion: v1, kind: CustomResourceDefinition, spec: {group: gadgets.example.org, names: {kind: Gadget, plural: gadgets}}}",
		},

		"discovery":                   {code: "func f() { c.Create(&gadgets.Gadget{}); c.Create(&prom.Probe{}) }" + probe, want: "-Gadget +Probe"},
		"a watch in spite of a probe": {code: "func f() { if err := b.Owns(&gadgets.Gadget{}); err != nil { return err } }" + probe, want: "+Gadget"},
		"a probe through helpers": {
			code: `func f() { c.Create(&prom.Probe{}); c.Create(&gadgets.Gadget{}); x.has(prom.SchemeGroupVersion.String()) }
				func (x X) has(v string) bool { return serves(v) }
				func serves(v string) bool { d.ServerResourcesForGroupVersion(v) }`,
			want: "+Gadget -Probe",
		},
		"a look at the CRD": {
			code: `func f() { c.Get(key("gadgets.gadgets.example.org"), &ext.CustomResourceDefinition{}) }`, objects: role("gadgets.example.org", "gadgets"), want: "-Gadget",
		},
		"a pardoned request":    {code: "func f() { if meta.IsNoMatchError(c.Create(&gadgets.Gadget{})) { return } }", want: "-Gadget"},
		"a flag that is off":    {code: fmt.Sprintf(flagged, false), want: "-Gadget"},
		"a flag that is on":     {code: fmt.Sprintf(flagged, true), want: "+Gadget"},
		"a flag that is given":  {code: fmt.Sprintf(flagged, false), args: []string{"--gadgets"}, want: "+Gadget"},
		"a flag that is denied": {code: fmt.Sprintf(flagged, true), args: []string{"-gadgets=false"}, want: "-Gadget"},
		"a variable": {
			code: `func f() { if os.Getenv("A") == "on" { b.Owns(&gadgets.Gadget{}) }; if os.Getenv("B") == "on" { b.Owns(&prom.Probe{}) } }`,
			env:  map[string]string{"A": "on"}, want: "+Gadget -Probe",
		},
		"a test for an error": {code: "func f() { err := g(); if err == nil { b.Owns(&gadgets.Gadget{}) } }", want: "+Gadget"},
		"a test for a probe's error": {
			code: `func f() { _, err := m.RESTMapping(gadgets.GroupVersion.WithKind("Gadget").GroupKind()); if err == nil { b.Owns(&gadgets.Gadget{}) } }`, want: "-Gadget",
		},
		"a feature gate":  {code: "func f() { if features.Gate.Enabled(X) { c.Create(&gadgets.Gadget{}) } }", want: "-Gadget"},
		"an early return": {code: "func f() error { if !wanted { return nil }; b.For(&gadgets.Gadget{}) }", want: "-Gadget"},
		"a controller that is set up on a condition": {
			code: `func main() { (&A{}).Setup(); if wanted { (&B{}).Setup() } }
				func (*A) Setup() { b.For(&prom.Probe{}) }
				func (*B) Setup() { b.For(&gadgets.Gadget{}) }`,
			want: "-Gadget +Probe",
		},

		"asked for":           {code: "var _ = gadgets.Gadget{}" + probe, asked: []string{" gadgets"}, want: "+Gadget"},
		"asked for, not used": {asked: []string{"Issuer", "TLSRoute.gateway.networking.k8s.io"}, want: certManager + " +TLSRoute"},
		"code that is broken": {code: "func f() { b.Owns(&gadgets.Gadget{}) }\nfunc g( { if x := ; { for range y { a, b = ", want: "+Gadget"},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := survey(t, manager(t, test.code), test.objects, kinds.Manager{Asked: test.asked, Launch: kinds.Launch{Args: test.args, Env: test.env}})
			must(t, err)
			var got []string
			for _, kind := range found.Kinds {
				name, _, _ := strings.Cut(kind.String(), ".")
				got = append(got, map[bool]string{true: "+", false: "-"}[kind.Install]+name)
				if kind.Evidence == "" || kind.Install != (kind.Reason == "") {
					t.Errorf("the evidence is missing from %+v", kind)
				}
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %v, want %s\n%+v", got, test.want, found.Kinds)
			}
		})
	}
}

// Code is read as it is saved, so any part of it may be missing.
func TestSurveyOfHalfWrittenCode(t *testing.T) {
	const code = `var on = flag.Bool("on", true, "")
func (r *R[T]) f(v string) (bool, error) {
	var u, w = new(gadgets.Gadget), []prom.Probe{{}}
	for k := range m { if !*on || os.Getenv("A") != "" { b.Owns(u).Watches(k) } else { return has(v) } }
	x := flag.BoolVar(&y, "y", false, ""); u.SetAPIVersion("cert-manager.io/v1"); d.ServerGroups()
}`
	for end := 0; end < len(code); end += 3 {
		if _, err := survey(t, manager(t, code[:end]), "", kinds.Manager{}); err != nil {
			t.Errorf("%q: %v", code[:end], err)
		}
	}
}

func TestWishesThatCannotBeMet(t *testing.T) {
	finder := manager(t, "")
	for wish, want := range map[string]string{"Gizmo": "not another project's kind", "Deployment.apps": "not another", ".a.org": "not another", "Thing": "a.org and of b.org"} {
		_, err := survey(t, finder, role("a.org", "things")+role("b.org", "things"), kinds.Manager{Asked: []string{wish}})
		if failure.ExitCode(err) != failure.ExitMisuse || !strings.Contains(err.Error(), want) || len(failure.Hints(err)) == 0 {
			t.Errorf("%s: got %v, want a misuse that says %q", wish, err, want)
		}
	}
}

func TestTheModuleIsTheOneThatIsBuiltWith(t *testing.T) {
	const module = "github.com/cert-manager/cert-manager"
	for _, test := range []struct{ goMod, others, want string }{
		{"", "", module + "@v1.21.3"},
		{"require " + module + " v1.14.5 // indirect", "", module + "@v1.14.5"},
		{"require " + module + " v1.14.5\nreplace " + module + " => example.org/fork v1.0.0", "", "example.org/fork@v1.0.0"},
		{"require " + module + " v1.14.5\nreplace " + module + " v1.0.0 => example.org/fork v1.0.0", "", module + "@v1.14.5"},
		{"require " + module + " v1.14.5\nreplace " + module + " => ./fork", "", "fork"},
		{"require " + module + " v1.14.5", "-- go.work --\nuse (\n.\n./b\n)\n-- b/go.mod --\nmodule b\nrequire " + module + " v1.15.0\n", module + "@v1.15.0"},
		{"require " + module + " v1.14.5\nreplace " + module + " => ./fork", "-- go.work --\nuse .\nreplace " + module + " => ./ours\n", "ours"},
	} {
		root := write(t, "-- go.mod --\nmodule m\n"+test.goMod+"\n-- main.go --\npackage main\n"+test.others)
		found, err := survey(t, &kinds.Finder{Root: root, ReadOnly: true}, role("cert-manager.io", "issuers"), kinds.Manager{})
		must(t, err)
		if got := strings.TrimPrefix(found.Kinds[0].From, root+string(filepath.Separator)); got != test.want {
			t.Errorf("%s\n%s: got %s, want %s", test.goMod, test.others, got, test.want)
		}
	}
}
