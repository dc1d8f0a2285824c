package e2e_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/scaffold"
	"github.com/ctrldev/ctrldev/test/harness"
)

// TestTemplates has the cases in which the new code runs on a cluster.
func TestCreate(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Sample(t)
	p.Setenv("GOPROXY", "off")
	p.Commit(t)
	restore := func(t *testing.T) {
		p.Exec(t, "git", "reset", "--hard", "--quiet")
		p.Exec(t, "git", "clean", "-d", "--force", "--quiet")
	}

	t.Run("refuses before it writes", func(t *testing.T) {
		for _, test := range []struct {
			args string
			code int
			says string
		}{
			{"api --kind frigate", 2, "--kind"},
			{"api --kind Frigate --version 1.0", 2, "--version"},
			{"api --kind Frigate --version v1 --group ../up", 2, "--group"},
			{"api --kind Frigate --version v1 --group ship", 2, "multigroup"},
			{"api --kind MarkdownView", 2, "already"},
			{"api --kind MarkdownViewSpec", 2, "would declare MarkdownViewSpec"},
			{"api --kind Book --plural markdownviews", 2, "--plural"},
			{"api --kind Book --resource=false", 2, "neither in PROJECT"},
			{"api --kind Markdownview", 1, "already exists"},
			{"webhook --kind MarkdownView", 2, "--defaulting"},
			{"webhook --kind MarkdownView --conversion", 2, "no other version"},
			{"webhook --kind MarkdownView --defaulting", 1, "already exists"},
			{"testenv", 1, "internal/testenv/check.go"},
		} {
			p.MustFail(t, test.code, strings.Fields("create "+test.args)...).Contains(t, test.says, "next:")
		}
		if changes := p.Changes(t); changes != "" {
			t.Errorf("the refusals left:\n%s", changes)
		}
	})

	t.Run("refuses hubs that would import each other", func(t *testing.T) {
		home := harness.New(t)
		home.Run(t, "init", "--template", "home")
		home.Write(t, "ctrldev.yaml", "version: 1\nno-generate: true\n")
		home.Run(t, "create", "api", "--kind", "Room", "--version", "v1alpha1")
		home.MustFail(t, 2, "create", "webhook", "--kind", "Room", "--version", "v1alpha1", "--conversion").Contains(t, "import cycle", "--version v1")
	})

	t.Run("keeps what the user has written", func(t *testing.T) {
		defer restore(t)
		p.Write(t, "ctrldev.yaml", "version: 1\nno-generate: true\n")
		const role, mine = "config/rbac/markdownview_editor_role.yaml", "# Narrowed by hand.\n"
		p.Write(t, role, mine)
		p.Run(t, "create", "api", "--kind", "MarkdownView", "--version", "v2")
		if got := p.Read(t, role); got != mine {
			t.Errorf("%s has become:\n%s", role, got)
		}

		if got := p.Read(t, "api/v2/markdownview_types.go"); !strings.Contains(got, "ViewerImage string") {
			t.Errorf("the new version is no copy:\n%s", got)
		}
		p.Run(t, "create", "api", "--kind", "MarkdownView", "--version", "v3", "--blank")
		if got := p.Read(t, "api/v3/markdownview_types.go"); strings.Contains(got, "ViewerImage") {
			t.Errorf("the blank version is a copy:\n%s", got)
		}

		const webhook, braces = "internal/webhook/v2/markdownview_webhook.go", "\nvar table = [][]string{{\"{{ .Name }}\"}}\n"
		p.Run(t, "create", "webhook", "--kind", "MarkdownView", "--version", "v2", "--defaulting")
		p.Write(t, webhook, p.Read(t, webhook)+braces)
		validation := strings.Fields("create webhook --kind MarkdownView --version v2 --programmatic-validation")
		undo := p.Edit(t, webhook, ".\n\t\tComplete()", ".Complete()")
		p.MustFail(t, 1, validation...).Contains(t, "a line of its own")
		undo()
		p.Run(t, validation...)
		if got := p.Read(t, webhook); !strings.Contains(got, braces) || !strings.Contains(got, "WithValidator(") {
			t.Errorf("%s has become:\n%s", webhook, got)
		}
	})

	t.Run("needs PROJECT and the markers", func(t *testing.T) {
		defer restore(t)
		p.Edit(t, "cmd/main.go", "// +kubebuilder:scaffold:builder", "")
		p.MustFail(t, 1, "create", "api", "--kind", "Frigate").Contains(t, "scaffold:builder")
		harness.Must(t, os.Remove(p.Path("PROJECT")))
		p.MustFail(t, 1, "create", "api", "--kind", "Frigate").Contains(t, "no PROJECT")
	})

	t.Run("adds a second group, and a controller for a built-in kind", func(t *testing.T) {
		defer restore(t)
		p.Edit(t, "PROJECT", "projectName:", "multigroup: true\nprojectName:")
		var changes scaffold.Changes
		p.JSON(t, &changes, "create", "api", "--group", "sea-ship", "--version", "v1beta1", "--kind", "Admiral", "--namespaced=false")
		if !slices.Contains(changes.Created, "api/sea-ship/v1beta1/admiral_types.go") || !slices.Contains(changes.Changed, "cmd/main.go") {
			t.Errorf("it reports %+v", changes)
		}
		p.Run(t, "create", "api", "--group", "apps", "--version", "v1", "--kind", "StatefulSet", "--resource=false")
		if !strings.Contains(p.Read(t, "config/crd/bases/sea-ship.example.com_admirals.yaml"), "scope: Cluster") {
			t.Error("the CRD is not cluster-scoped")
		}
		p.Exec(t, "go", "list", "-export", "-test", "./...")
	})

	runVariant(t, "gives the test helper to a project with its own layout", func(t *testing.T) {
		defer restore(t)
		p.Exec(t, "git", "rm", "-r", "--quiet", "PROJECT", "internal/testenv", "config/rbac/role.yaml")
		p.Exec(t, "git", "mv", "config/crd/bases", "crds")
		p.Run(t, "create", "testenv").Contains(t, "created  internal/testenv/testenv.go", "administrator")
		p.ForPlainEnvtest(t).Exec(t, "go", "test", "-count=1", "-vet=off", "-ldflags=-s -w", "./internal/webhook/v1")
	})
}
