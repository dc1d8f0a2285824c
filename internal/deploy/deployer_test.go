package deploy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: system}}"
	widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true}]}}`
)

func configMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: %s}}", name, value)
}

func widget(name string) string {
	return fmt.Sprintf("{apiVersion: example.com/v1, kind: Widget, metadata: {name: %s}}", name)
}

// bench is a project and its cluster. Each call has a Deployer of its own, as each command does.
type bench struct {
	*testing.T
	server  *apiServer
	client  *kube.Client
	project *state.Files
	output  strings.Builder
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, project: state.HomeAt(t.TempDir()).Project(t.TempDir())}
	b.server, b.client = startAPIServer(t)
	return b
}

func (b *bench) deployer() *Deployer { return New(b.client, b.project, term.New(&b.output, &b.output)) }

func (b *bench) parse(documents []string) manifest.Set {
	objects, err := manifest.Parse("test.yaml", []byte("---\n"+strings.Join(documents, "\n---\n")))
	if err != nil {
		b.Fatal(err)
	}
	return objects
}

func (b *bench) tryInstall(documents ...string) error {
	_, err := b.deployer().Install(b.Context(), &manifest.Plan{Objects: b.parse(documents)})
	return err
}

func (b *bench) install(documents ...string) {
	b.Helper()
	if err := b.tryInstall(documents...); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) samples(documents ...string) {
	b.Helper()
	if _, err := b.deployer().Samples(b.Context(), b.parse(documents), ""); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) wrote(want ...string) {
	b.Helper()
	if got := b.server.takeWrites(); !slices.Equal(got, want) {
		b.Fatalf("writes = %q, want %q", got, want)
	}
}

func TestInstallOrdersAndWritesOnlyWhatDiffers(t *testing.T) {
	b := newBench(t)
	b.install(widget("w"), configMap("c", "one"), widgetCRD)
	b.wrote("apply widgets.example.com", "apply c", "apply w")
	b.install(widget("w"), configMap("c", "one"), widgetCRD)
	b.wrote()
	b.install(widget("w"), configMap("c", "two"), widgetCRD)
	b.wrote("apply c")
	b.server.create(configs + "c")
	b.install(widget("w"), configMap("c", "two"), widgetCRD)
	b.wrote("apply c")
}

func TestFailedInstallNamesTheObjectAndPrunesNothing(t *testing.T) {
	b := newBench(t)
	b.install(configMap("old", "x"))
	b.wrote("apply old")
	b.server.refuse("bad")
	if err := b.tryInstall(configMap("bad", "x"), configMap("good", "x")); err == nil || !strings.Contains(err.Error(), "does not like bad") {
		t.Fatalf("Install = %v, want the server's reason", err)
	}
	b.wrote("apply good")
	// What the failed install did write is on record.
	b.install(configMap("old", "x"))
	b.wrote("delete good")
}

func TestPruneSpares(t *testing.T) {
	for name, prepare := range map[string]func(*bench){
		"CRDs and Namespaces": func(b *bench) { b.install(widgetCRD, namespace) },
		"what was there before": func(b *bench) {
			b.server.create(configs + "c")
			b.install(configMap("c", "x"))
		},
		"what someone else has made in its place": func(b *bench) {
			b.install(configMap("c", "x"))
			b.server.create(configs + "c")
		},
		"what has become a sample": func(b *bench) {
			b.install(configMap("c", "x"))
			b.samples(configMap("c", "x"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			prepare(b)
			b.server.takeWrites()
			b.install(configMap("other", "x"))
			b.wrote("apply other")
		})
	}
}

func TestRejectedSampleIsAWarningAndIsRemembered(t *testing.T) {
	b := newBench(t)
	b.install(widgetCRD)
	b.server.refuse("bad")
	b.samples(widget("bad"), widget("good"))
	b.wrote("apply widgets.example.com", "apply good")
	samples, err := CurrentSamples(b.project)
	if err != nil || len(samples) != 2 || !strings.Contains(samples[0].Problem, "does not like bad") || samples[1].Problem != "" {
		t.Errorf("CurrentSamples = %+v, %v", samples, err)
	}
	if !strings.Contains(b.output.String(), "was rejected") {
		t.Errorf("no warning in %q", b.output.String())
	}
}

func TestResetEmptiesTheKindsButForTheOverlay(t *testing.T) {
	b := newBench(t)
	if _, err := b.deployer().Reset(t.Context()); err == nil {
		t.Error("Reset goes ahead with no record of what was installed")
	}
	b.install(widgetCRD, widget("installed"), configMap("c", "x"))
	b.server.create(widgets+"held", "example.com/cleanup")
	b.server.takeWrites()

	if deleted, err := b.deployer().Reset(t.Context()); err != nil || deleted != 1 {
		t.Fatalf("Reset = %d, %v; want 1", deleted, err)
	}
	b.wrote("delete held", "strip held")
	if !strings.Contains(b.output.String(), "Widget default/held: example.com/cleanup") {
		t.Errorf("the finalizer is not named in %q", b.output.String())
	}
}
