//go:build release

package e2e_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/scaffold"
	"github.com/ctrldev/ctrldev/test/harness"
)

// These differ from the templates' own names, so whatever init fails to rename shows up.
const (
	starterName   = "shelf"
	starterModule = "books.example.org/shelf/v2"
	starterDomain = "my-books.example.org"
)

// starter is a template, and what is to be expected of it.
type starter struct {
	name, group string
	// generated are patterns for the files that the generators write.
	generated []string
	// suites are the packages with tests.
	suites []string
	// works checks a running operator that has its samples.
	works func(*testing.T, *harness.Project)
	// extend is more that `create` must be able to do to it. The first gives a kind its version v2.
	extend []string
}

var starters = []starter{
	{
		name: "markdownview", group: "view",
		generated: []string{"api/*/zz_*", "config/crd/bases/*", "config/rbac/role.yaml", "config/webhook/manifests.yaml"},
		suites:    []string{"internal/controller", "internal/webhook/v1"},
		works: func(t *testing.T, p *harness.Project) {
			awaitField(t, p, "markdownview/sample", ".status.readyReplicas", "1")
		},
		extend: []string{"api --kind MarkdownView --version v2", "webhook --kind MarkdownView --version v1 --conversion"},
	},
	{
		name: "home", group: "home",
		generated: []string{"api/*/zz_*", "config/crd/bases/*", "config/rbac/role.yaml"},
		suites:    []string{"internal/controller", "internal/webhook/v1"},
		works: func(t *testing.T, p *harness.Project) {
			awaitField(t, p, "room/kitchen", ".status.watts", "84")
			awaitField(t, p, "lights.v1alpha1.home."+starterDomain+"/kitchen.counter", ".spec.dimming", "30")
		},
		extend: []string{"api --kind Light --version v2", "webhook --kind Light --version v1 --defaulting"},
	},
	{
		name: "proto", group: "source",
		generated: []string{"api/*/zz_*", "api/*/*.pb.go", "config/crd/bases/*", "config/rbac/role.yaml"},
		suites:    []string{"internal/controller"},
		works: func(t *testing.T, p *harness.Project) {
			awaitField(t, p, "configmap/sample", ".data.REPOSITORY_REF", "refs/heads/main")
			p.Run(t, "kubectl", "wait", "--for=condition=Ready", "--timeout=2m", "repository/sample")
		},
		extend: []string{"api --kind Frigate --version v2", "webhook --kind Repository --version v1 --defaulting"},
	},
	{
		name: "empty", group: "ship",
		suites: []string{"internal/controller"},
		works: func(t *testing.T, p *harness.Project) {
			// A manager can be ready before its metrics server listens.
			harness.Eventually(t, func() error {
				if result := p.Try(t, "metrics"); !strings.Contains(result.Stdout, "go_goroutines") {
					return errors.New(result.String())
				}
				return nil
			})
		},
		extend: []string{"api --kind Frigate --version v2", "webhook --kind Frigate --version v2 --conversion --spoke v1"},
	},
}

func TestTemplates(t *testing.T) {
	harness.HostPorts.Enter(t)
	// One directory serves all in turn, because the linter's cache holds for one go.mod at one path.
	p := harness.New(t)
	p.Setenv("CTRLDEV_CLUSTER", "local")
	for _, name := range scaffold.Templates() {
		if name == "helm" || name == "ansible" {
			continue // TestSDKTemplates has them.
		}
		t.Run(name, func(t *testing.T) {
			i := slices.IndexFunc(starters, func(s starter) bool { return s.name == name })
			if i < 0 {
				t.Fatal("it has no row in starters")
			}
			harness.Must(t, errors.Join(os.RemoveAll(p.Dir), os.Mkdir(p.Dir, 0o755)))
			p.With("GOPROXY=off", "PATH=").Run(t, "init", "--template", name, "--name", starterName, "--module", starterModule, "--domain", starterDomain)
			p.Commit(t)
			starters[i].test(t, p)
		})
	}
}

func (s starter) test(t *testing.T, p *harness.Project) {
	t.Run("has no placeholder left", func(t *testing.T) {
		p.StartProgram(t, "git", "grep", "-e", "PROJECTNAME", "--or", "-e", "example[.-]com", "--and", "--not", "-e", "foo.example.com").Wait(t).Exited(t, 1)
	})
	t.Run("is unchanged by generate", func(t *testing.T) { s.testGenerate(t, p) })
	t.Run("renders with the ServiceMonitor switched on", func(t *testing.T) {
		defer p.Edit(t, "config/default/kustomization.yaml", "#- ../prometheus", "- ../prometheus")()
		p.Run(t, "linked-tool", "kubectl", "kustomize", "config/default").
			Contains(t, fmt.Sprintf("serverName: %s-metrics.%[1]s-system.svc", starterName), fmt.Sprintf("- %s-webhook-service.%[1]s-system.svc", starterName)).
			Lacks(t, "NAMESPACE", "CERTIFICATE", "ISSUER")
	})
	t.Run("passes check", func(t *testing.T) { p.Run(t, "check") })
	t.Run("comes up, and takes an API and webhooks under dev", func(t *testing.T) { s.testDev(t, p) })

	// From here on the project has the code of `create` beside the template's.
	t.Run("lints", func(t *testing.T) {
		p.WriteGoMod(t, starterModule)
		linter := harness.NeedProgram(t, "golangci-lint")
		cache, err := os.UserCacheDir()
		harness.Must(t, err)
		p.With("GOLANGCI_LINT_CACHE="+filepath.Join(cache, "golangci-lint")).Exec(t, linter, "run", "--allow-parallel-runners")
	})
	t.Run("passes its tests without ctrldev", func(t *testing.T) {
		result := p.ForPlainEnvtest(t).Exec(t, "go", "test", "-v", "-count=1", "-vet=off", "-ldflags=-s -w", "./...")
		result.Contains(t, "PASS: TestFrigateController", "PASS: TestFrigateDefaults", "PASS: TestFrigateValidation")
		for _, suite := range s.suites {
			result.Contains(t, "ok  \t"+starterModule+"/"+suite)
		}
	})
}

func (s starter) testGenerate(t *testing.T, p *harness.Project) {
	// Spoiled first, so that a generate that does nothing cannot pass.
	for _, pattern := range s.generated {
		names, err := filepath.Glob(p.Path(pattern))
		if len(names) == 0 {
			t.Fatalf("nothing matches %s (%v)", pattern, err)
		}
		for _, name := range names {
			p.Write(t, name, p.Read(t, name)+"\n")
		}
	}
	p.Run(t, "generate")
	if changes := p.Changes(t); changes != "" {
		t.Errorf("generate left:\n%s%s", changes, p.Exec(t, "git", "diff").Stdout)
	}
}

func (s starter) testDev(t *testing.T, p *harness.Project) {
	t.Cleanup(func() { p.Run(t, "down") })
	dev := p.Start(t, "dev")
	dev.WaitFor(t, "Watching")
	s.works(t, p)

	create := func(args string) { p.With("GOPROXY=off").Run(t, strings.Fields("create "+args)...) }
	create("api --group " + s.group + " --version v1 --kind Frigate")
	dev.WaitFor(t, "Frigate frigate-sample")
	create("webhook --kind Frigate --defaulting --programmatic-validation")
	for _, args := range s.extend {
		create(args)
	}

	// The last reload shows in an answer that takes the API server through the new code.
	p.Edit(t, "internal/webhook/v1/frigate_webhook.go", "// TODO(user): fill in your defaulting logic.", `if obj.Name == "new" {
		obj.Spec.Foo = new("defaulted")
	}`)
	frigates := schema.GroupVersionResource{Group: s.group + "." + starterDomain, Version: "v1", Resource: "frigates"}
	client := p.Cluster(t).Dynamic.Resource(frigates).Namespace(metav1.NamespaceDefault)
	frigate := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{}}}
	frigate.SetGroupVersionKind(frigates.GroupVersion().WithKind("Frigate"))
	frigate.SetName("new")
	harness.EventuallyWithin(t, reloadPatience, func() error {
		got, err := client.Create(t.Context(), frigate, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return err
		}
		if foo, _, _ := unstructured.NestedString(got.Object, "spec", "foo"); foo != "defaulted" {
			return fmt.Errorf("spec.foo is %q", foo)
		}
		return nil
	})
	kind := strings.Fields(s.extend[0])[2]
	awaitField(t, p, strings.ToLower(kind)+"s.v2."+s.group+"."+starterDomain, ".items[0].apiVersion", s.group+"."+starterDomain+"/v2")
	dev.Interrupt(t)
}
