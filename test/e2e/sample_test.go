package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

// The names differ from the template's own, so whatever init fails to rename shows up.
func TestSample(t *testing.T) {
	p := harness.New(t)
	p.With("GOPROXY=off", "PATH=").Run(t, "init", "--module", "books.example.org/shelf/v2", "--domain", "my-books.example.org")
	p.Commit(t)

	t.Run("has no placeholder left", func(t *testing.T) {
		p.StartProgram(t, "git", "grep", "-e", "example[.-]com", "--and", "--not", "-e", "foo.example.com").Wait(t).Exited(t, 1)
	})

	t.Run("is unchanged by generate", func(t *testing.T) {
		generated := []string{
			"api/v1/zz_generated.deepcopy.go",
			"config/crd/bases/view.my-books.example.org_markdownviews.yaml",
			"config/rbac/role.yaml",
			"config/webhook/manifests.yaml",
		}
		// Spoiled first, so that a generate that does nothing cannot pass.
		for _, name := range generated {
			p.Write(t, name, p.Read(t, name)+"\n")
		}
		p.Run(t, "generate")
		if changes := p.Changes(t); changes != "" {
			t.Errorf("generate left:\n%s%s", changes, p.Exec(t, "git", "diff").Stdout)
		}
	})

	t.Run("lints", func(t *testing.T) {
		linter := harness.NeedProgram(t, "golangci-lint")
		cache, err := os.UserCacheDir()
		harness.Must(t, err)
		p.With("GOLANGCI_LINT_CACHE="+filepath.Join(cache, "golangci-lint")).Exec(t, linter, "run", "--allow-parallel-runners")
	})

	t.Run("passes its tests without ctrldev", func(t *testing.T) {
		result := p.ForPlainEnvtest(t).Exec(t, "go", "test", "-count=1", "-vet=off", "./...")
		result.Contains(t, "ok  \tbooks.example.org/shelf/v2/internal/controller", "ok  \tbooks.example.org/shelf/v2/internal/webhook/v1")
	})

	t.Run("renders with the ServiceMonitor switched on", func(t *testing.T) {
		defer p.Edit(t, "config/default/kustomization.yaml", "#- ../prometheus", "- ../prometheus")()
		p.Run(t, "linked-tool", "kubectl", "kustomize", "config/default").
			Contains(t,
				"serverName: markdownview-metrics.markdownview-system.svc",
				"- markdownview-webhook-service.markdownview-system.svc",
				"cert-manager.io/inject-ca-from: markdownview-system/markdownview-serving-cert").
			Lacks(t, "NAMESPACE", "ISSUER")
	})
}

func TestInit(t *testing.T) {
	p := harness.New(t)

	t.Run("refuses bad names before it writes", func(t *testing.T) {
		p.MustFail(t, 2, "init", "new", "--module", "not a path").Contains(t, "--module", "next:")
		p.MustFail(t, 2, "init", "new", "--domain", "Not_DNS").Contains(t, "--domain", "next:")
		p.MustFail(t, 2, "init", "new", "--template", "nope").Contains(t, "markdownview")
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
