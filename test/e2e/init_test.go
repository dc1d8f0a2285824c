package e2e_test

import (
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestInit(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.New(t)

	t.Run("refuses bad names before it writes", func(t *testing.T) {
		p.MustFail(t, 2, "init", "new", "--module", "not a path").Contains(t, "--module", "next:")
		p.MustFail(t, 2, "init", "new", "--domain", "Not_DNS").Contains(t, "--domain", "next:")
		p.MustFail(t, 2, "init", "new", "--template", "nope").Contains(t, "markdownview")
		p.MustFail(t, 2, "init", "new", "--name", "My Operator").Contains(t, "--name", "next:")
		p.MustFail(t, 2, "init", "new", "another")
		if p.Exists("new") {
			t.Error("a refused init made its directory")
		}
	})

	t.Run("never overwrites", func(t *testing.T) {
		p.Write(t, "mine/README.md", "my words")
		p.MustFail(t, 1, "init", "mine").Contains(t, "README.md", "next:")
		if p.Read(t, "mine/README.md") != "my words" || p.Exists("mine/go.mod") {
			t.Error("a refused init changed the directory")
		}
	})

	t.Run("names the operator after its directory, and builds with objects of the user's", func(t *testing.T) {
		p.Run(t, "init", "cacheop", "--template", "empty")
		p.Edit(t, "cacheop/config/default/kustomization.yaml", "- metrics_service.yaml", "- metrics_service.yaml\n- mine.yaml")
		p.Write(t, "cacheop/config/default/mine.yaml", `
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: mine}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: mine}}
---
{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: mine}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: mine}, spec: {dnsNames: [www.example.org], issuerRef: {name: acme}}}
`)
		p.Run(t, "linked-tool", "kubectl", "kustomize", "cacheop/config/default").
			Contains(t, "name: cacheop-system", "name: cacheop-controller-manager", "- www.example.org", "name: acme").
			Lacks(t, "empty-", "NAMESPACE", "ISSUER")
	})

	t.Run("writes beside other files and says what to do next", func(t *testing.T) {
		p.Write(t, "my operator/LICENSE", "my terms")
		p.Run(t, "init", "my operator").Contains(t, "cd 'my operator' && ctrldev up")
		for name := range strings.FieldsSeq("LICENSE go.mod go.sum .gitignore .github/workflows/ci.yml") {
			if !p.Exists("my operator/" + name) {
				t.Errorf("there is no %s", name)
			}
		}
	})
}
