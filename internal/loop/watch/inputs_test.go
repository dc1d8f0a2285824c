package watch

import (
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
)

const (
	goMod  = "module m\n\ngo 1.22\n\nrequire lib v0.0.0\n\nreplace lib => ../lib\n"
	mainGo = "package main\n\nimport (\n_ \"lib\"\n_ \"m/ctl\"\n)\n\nfunc main() {}\n"
	ctlGo  = "package ctl\n\nimport (\n\"embed\"\n_ \"m/api\"\n)\n\n//go:embed assets *.tmpl\nvar files embed.FS\n"
)

func newModule(t *testing.T) tree {
	t.Setenv("GOWORK", "")
	t.Setenv("GOFLAGS", "")
	t.Setenv("GOPROXY", "off")
	return newTree(t, map[string]string{
		"p/go.mod": goMod, "p/cmd/main.go": mainGo,
		"p/ctl/ctl.go": ctlGo, "p/ctl/assets/a.yaml": "", "p/ctl/a.tmpl": "",
		"p/ctl/ctl_test.go":  "package ctl\n\nimport _ \"m/testutil\"\n",
		"p/ctl/tagged.go":    "//go:build extra\n\npackage ctl\n\nimport _ \"m/extra\"\n",
		"p/api/api.go":       "package api\n",
		"p/api/api_test.go":  "package api_test\n\nimport _ \"m/testutil\"\n",
		"p/testutil/util.go": "package testutil\n\nimport _ \"m/api\"\n",
		"p/extra/extra.go":   "package extra\n", "p/extra/extra_test.go": "package extra\n",
		"p/broken/go.mod": "nonsense", "p/broken/b.go": "nonsense",
		"lib/go.mod": "module lib\n\ngo 1.22\n", "lib/lib.go": "package lib\n\nimport \"embed\"\n\n//go:embed all:data\nvar files embed.FS\n",
		"lib/data/d": "", "lib/unused/u.go": "package unused\n",
	})
}

func (d tree) inputs(tags ...string) *Inputs {
	d.t.Helper()
	in, err := GoInputs(d.t.Context(), d.path("p"), "./cmd", tags, build.Host())
	d.must(err)
	return in
}

// checkInputs takes names separated by spaces. An input must be watched too.
func (d tree) checkInputs(in *Inputs, inputs, others string) {
	d.t.Helper()
	watched := newScope(in.Set())
	for name := range strings.FieldsSeq(inputs) {
		if !in.Contains(d.path(name)) || !watched.hasFile(d.path(name)) {
			d.t.Errorf("%s: an input: %t, watched: %t", name, in.Contains(d.path(name)), watched.hasFile(d.path(name)))
		}
	}
	for name := range strings.FieldsSeq(others) {
		if in.Contains(d.path(name)) {
			d.t.Errorf("%s is an input", name)
		}
	}
}

func TestInputs(t *testing.T) {
	d := newModule(t)
	d.checkInputs(d.inputs(),
		"p/go.mod p/go.sum p/go.work p/cmd/main.go p/api/new.go p/ctl/b.tmpl p/ctl/assets/new/b.yaml lib/go.mod lib/lib.go lib/data/sub/.hidden",
		"p/ctl/ctl_test.go p/ctl/README.md p/ctl/_old.go p/ctl/assets/.hidden p/ctl/sub/x.go p/testutil/util.go p/extra/extra.go p/broken/go.mod p/broken/b.go lib/unused/u.go")
	d.checkInputs(d.inputs("extra"), "p/extra/extra.go", "")
}

func TestInputsInAWorkspace(t *testing.T) {
	d := newModule(t)
	d.write("p/go.mod", "module m\n\ngo 1.22\n")
	d.write("idle/go.mod", "module idle\n\ngo 1.22\n")
	d.write("go.work", "go 1.22\n\nuse (\n./p\n./lib\n./idle\n)\n")
	d.checkInputs(d.inputs(), "go.work go.work.sum lib/lib.go idle/go.mod", "idle/idle.go")
}

func TestVendoredInputs(t *testing.T) {
	d := newModule(t)
	d.must(build.Go(t.Context(), d.path("p"), build.Host(), "mod", "vendor").Run())
	d.checkInputs(d.inputs(), "p/vendor/modules.txt p/vendor/lib/lib.go p/vendor/lib/data/d", "lib/lib.go")
}

func TestInputsOfBrokenCode(t *testing.T) {
	d := newModule(t)
	d.write("p/api/api.go", "package api\n\nimport _ \"m/coming\"\n\nfunc {")
	d.checkInputs(d.inputs(), "p/api/api.go p/coming/c.go", "p/extra/extra.go")
	d.remove("p/cmd")
	d.checkInputs(d.inputs(), "p/cmd/main.go", "")
	d.write("p/go.mod", "modul")
	d.checkInputs(d.inputs(), "p/go.mod p/extra/extra.go", "p/README.md")
}

func TestStale(t *testing.T) {
	d := newModule(t)
	in := d.inputs()
	for _, test := range []struct {
		name, text, restore string
		want                bool
	}{
		{"p/ctl/ctl.go", ctlGo + "func f() {}\n", ctlGo, false},
		{"p/ctl/assets/b.yaml", "", "", false},
		{"p/extra/extra.go", "package extra\n\nimport _ \"os\"\n", "package extra\n", false},
		{"p/ctl/ctl.go", strings.Replace(ctlGo, "m/api", "m/extra", 1), ctlGo, true},
		{"p/ctl/ctl.go", strings.Replace(ctlGo, "*.tmpl", "*.txt", 1), ctlGo, true},
		{"p/ctl/tagged.go", "package ctl\n\nimport _ \"m/extra\"\n", "package ctl\n", true},
		{"p/cmd/main.go", "packa", mainGo, true},
		{"p/go.mod", goMod + "\n", goMod, true},
	} {
		d.write(test.name, test.text)
		if got := in.Stale([]string{d.path(test.name)}); got != test.want {
			t.Errorf("stale is %t after %s became %q", got, test.name, test.text)
		}
		d.write(test.name, test.restore)
	}
}

func TestAffectedTests(t *testing.T) {
	d := newModule(t)
	in, err := GoTestInputs(t.Context(), d.path("p"), []string{"./..."}, nil)
	d.must(err)
	for name, want := range map[string]string{
		"p/api/api.go":         "m/api m/ctl",
		"p/api/api_test.go":    "m/api",
		"p/api/testdata/x/y":   "m/api",
		"p/testutil/util.go":   "m/api m/ctl",
		"p/ctl/assets/a.yaml":  "m/ctl",
		"p/cmd/main.go":        "",
		"p/README.md":          "",
		"p/go.mod":             "m/api m/ctl m/extra",
		"p/extra/more_test.go": "m/extra",
	} {
		if got := in.AffectedTests([]string{d.path(name)}); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s affects %v, want %s", name, got, want)
		}
	}
	if in.Stale([]string{d.path("p/api/api_test.go"), d.path("p/ctl/ctl.go"), d.path("p/testutil/util.go")}) {
		t.Error("stale with nothing changed")
	}
	for _, name := range []string{"p/cmd/main_test.go", "p/fresh/fresh_test.go"} {
		if d.write(name, "package main\n"); !in.Stale([]string{d.path(name)}) {
			t.Errorf("not stale after %s was created", name)
		}
	}
}
