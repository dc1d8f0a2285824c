package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestGenerate(t *testing.T) {
	harness.Others.Enter(t)
	const crd = "config/crd/bases/view.example.com_markdownviews.yaml"
	p := harness.Sample(t)
	p.Write(t, p.Bin+"/controller-gen", "#!/bin/sh\necho this is not the pinned controller-gen\nexit 1\n")
	p.Write(t, "unrelated/go.mod", "this is not a module\n")
	p.Commit(t)
	addField := func(t *testing.T, name, goType string) (undo func()) {
		const spec = "type MarkdownViewSpec struct {\n"
		return p.Edit(t, harness.SampleTypes, spec, fmt.Sprintf("%s\t%s %s `json:\"%s,omitempty\"`\n", spec, name, goType, strings.ToLower(name)))
	}

	t.Run("check writes nothing", func(t *testing.T) {
		addField(t, "Title", "string")
		p.MustFail(t, 1, "generate", "--check").Contains(t, crd, "ctrldev generate").Lacks(t, "zz_generated")
		if changes := p.Changes(t); changes != " M "+harness.SampleTypes+"\n" || p.Exists("bin") {
			t.Errorf("it changed the project:\n%s", changes)
		}
	})

	t.Run("up runs only what an edit affects", func(t *testing.T) {
		expect := func(want string) {
			t.Helper()
			result := p.Run(t, "up", "-v", "--cluster=local", "--run=none", "--no-samples")
			var ran []string
			for _, match := range regexp.MustCompile(`(?m)^Running controller-gen .*`).FindAllString(result.Stderr, -1) {
				for _, name := range regexp.MustCompile(` (object|crd|rbac|webhook)\b`).FindAllStringSubmatch(match, -1) {
					ran = append(ran, name[1])
				}
			}
			if got := strings.Join(ran, " "); got != want {
				t.Errorf("ran %q, want %q: %s", got, want, result)
			}
		}
		expect("object rbac crd webhook")
		p.Edit(t, harness.SampleController, `"Reconciled"`, `"Done"`)
		expect("")
		addField(t, "Subtitle", "string")
		expect("crd")
		addField(t, "Authors", "[]string")
		expect("object crd")
		harness.Must(t, os.Remove(p.Path("api/v1/zz_generated.deepcopy.go")))
		p.Edit(t, harness.SampleController, ",resources=", ",resources=endpoints;")
		expect("object rbac")
		p.Run(t, "kubectl", "get", "crd", "-o", "yaml").Contains(t, "subtitle:", "authors:")
		p.Run(t, "generate", "--check")
	})

	t.Run("a bad marker is named", func(t *testing.T) {
		defer p.Edit(t, harness.SampleTypes, "\tAuthors", "\t// +kubebuilder:validation:MaxItems=many\n\tAuthors")()
		line := p.Line(t, harness.SampleTypes, "MaxItems=many")
		p.MustFail(t, 1, "generate").Contains(t, fmt.Sprintf(" %s:%d:", harness.SampleTypes, line)).Lacks(t, "Usage:")
	})
}

// TestGenerateThroughMake has a Makefile that only make can run, with a rule that would install
// over the program that it is handed.
func TestGenerateThroughMake(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Sample(t)
	pin := regexp.MustCompile(`(?m)^CONTROLLER_TOOLS_VERSION.*`).FindString(p.Read(t, "Makefile"))
	p.Write(t, p.Bin+"/controller-gen", "#!/bin/sh\nexit 1\n")
	p.Write(t, "api/go.mod", "module example.com/markdownview/api\n\ngo 1.22\n")
	p.Write(t, "Makefile", pin+`
CONTROLLER_GEN ?= $(CURDIR)/bin/controller-gen
manifests: controller-gen
	cd api && $(CONTROLLER_GEN) --version >../version.yaml
.PHONY: controller-gen
controller-gen: $(CONTROLLER_GEN)
$(CONTROLLER_GEN): always
	false
always:
`)
	p.In("api").Run(t, "generate").Contains(t, "version.yaml")
	if got := p.Read(t, "version.yaml"); !strings.Contains(got, pin[strings.LastIndex(pin, " "):]) {
		t.Errorf("ran %q, and the pin is %q", got, pin)
	}
}
