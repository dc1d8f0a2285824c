package e2e_test

import (
	"encoding/json"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

// inspected returns the value of each finding.
func inspected(t *testing.T, p *harness.Project, args ...string) map[string]string {
	t.Helper()
	var report struct {
		Findings []struct{ Subject, Value string }
	}
	p.JSON(t, &report, append([]string{"inspect"}, args...)...)
	values := map[string]string{}
	for _, finding := range report.Findings {
		values[finding.Subject] = finding.Value
	}
	return values
}

func TestInspect(t *testing.T) {
	t.Parallel()
	p := harness.Sample(t)
	p.Commit(t)

	t.Run("from a subdirectory", func(t *testing.T) {
		p.In("internal/controller").Run(t, "inspect").
			Contains(t, "calls ctrl.NewManager", "config/default", harness.SampleDeployment+"/manager", "envtest suite")
		if changes := p.Changes(t); changes != "" {
			t.Errorf("it changed the project:\n%s", changes)
		}
	})

	for _, name := range []string{"flag", "variable", "file"} {
		p.Write(t, "config/"+name+"/kustomization.yaml", "bases: [../default]\ncommonLabels: {from: "+name+"}\n")
	}
	p.Write(t, "config/sorted/kustomization.yaml", "resources: [../default]\nsortOptions: {order: fifo}\n")
	p.Write(t, "ctrldev.yaml", "overlay: config/file\n")

	t.Run("flag, then variable, then file", func(t *testing.T) {
		below := p.In("config")
		withVariable := below.With("CTRLDEV_OVERLAY=variable")
		for want, found := range map[string]map[string]string{
			"config/flag":     inspected(t, withVariable, "--overlay", "flag"),
			"config/variable": inspected(t, withVariable),
			"config/file":     inspected(t, below),
		} {
			if found["manifests"] != want {
				t.Errorf("the manifests are %q, want %q", found["manifests"], want)
			}
		}
	})

	t.Run("deprecated fields and sortOptions are no cause for noise", func(t *testing.T) {
		for _, overlay := range []string{"config/file", "config/sorted"} {
			if result := p.Run(t, "inspect", "--overlay", overlay); result.Stderr != "" {
				t.Error(result)
			}
		}
	})

	t.Run("bad input", func(t *testing.T) {
		p.MustFail(t, 2, "inspect", "--main", "api").Contains(t, "not a main package", "choose from ./cmd")
		p.MustFail(t, 2, "inspect", "--container", "other").Contains(t, harness.SampleDeployment+"/manager")
		p.MustFail(t, 1, "inspect", "-C", p.UserHome).Contains(t, "not in an operator's project", "ctrldev init")

		undo := p.Edit(t, "ctrldev.yaml", "overlay", "\noverlays")
		p.MustFail(t, 2, "inspect").Contains(t, "ctrldev.yaml:2", `did you mean "overlay"`)
		undo()

		defer p.Edit(t, "config/manager/manager.yaml", "kind:", "\tkind:")()
		result := p.MustFail(t, 1, "inspect", "-o", "json").Contains(t, "config/manager/manager.yaml: line ", "./cmd")
		if !json.Valid([]byte(result.Stdout)) {
			t.Errorf("what was found is not JSON: %s", result)
		}
	})
}

func TestInspectChart(t *testing.T) {
	t.Parallel()
	p := harness.Sample(t)
	p.Write(t, "chart/Chart.yaml", "apiVersion: v2\nname: view\nversion: 0.1.0\n")
	p.Write(t, "chart/values.yaml", "image: default\n")
	p.Write(t, "dev, mine.yaml", "image: chosen\n")
	const deployment = `apiVersion: apps/v1
kind: Deployment
spec: {template: {spec: {containers: [{name: manager, image: "{{ .Values.image }}"}]}}}
`
	p.Write(t, "chart/templates/manager.yaml", deployment+`metadata: {name: "{{ .Release.Name }}-in-{{ .Release.Namespace }}"}`)
	p.Write(t, "chart/templates/test.yaml", deployment+`metadata: {name: test, annotations: {helm.sh/hook: test}}`)

	found := inspected(t, p, "--chart", "chart", "--values", "dev, mine.yaml")
	if found["container"] != "view-in-view-system/manager" || found["image"] != "chosen" || found["CRDs"] != "markdownviews.view.example.com" {
		t.Errorf("found %v", found)
	}
}
