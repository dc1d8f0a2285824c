package e2e_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/ctrldev/ctrldev/test/harness"
)

// overlayProject is testdata/overlay and its cluster.
type overlayProject struct {
	*harness.Project
	cluster *harness.Cluster
}

// The kinds that the tests look at, each as group/version/resource/namespace.
const (
	overlayCRDs       = "apiextensions.k8s.io/v1/customresourcedefinitions/"
	overlayNamespaces = "/v1/namespaces/"
	overlaySecrets    = "/v1/secrets/default"
	overlayConfigMaps = "/v1/configmaps/widgets"
	overlayRoles      = "rbac.authorization.k8s.io/v1/clusterroles/"
	overlayBindings   = "rbac.authorization.k8s.io/v1/clusterrolebindings/"
	overlayWebhooks   = "admissionregistration.k8s.io/v1/validatingwebhookconfigurations/"
	overlayWidgets    = "example.com/v1/widgets/default"
	overlayWidgetsV2  = "example.com/v2/widgets/default"
)

func (p overlayProject) objects(kind string) dynamic.ResourceInterface {
	parts := strings.Split(kind, "/")
	return p.cluster.Dynamic.Resource(schema.GroupVersionResource{Group: parts[0], Version: parts[1], Resource: parts[2]}).Namespace(parts[3])
}

func (p overlayProject) get(t *testing.T, kind, name string) *unstructured.Unstructured {
	t.Helper()
	object, err := p.objects(kind).Get(t.Context(), name, metav1.GetOptions{})
	harness.Must(t, err)
	return object
}

// expect checks a field, given as a dotted path, by how it prints.
func (p overlayProject) expect(t *testing.T, kind, name, field, want string) {
	t.Helper()
	value, _, _ := unstructured.NestedFieldNoCopy(p.get(t, kind, name).Object, strings.Split(field, ".")...)
	if got := fmt.Sprint(value); !strings.Contains(got, want) {
		t.Errorf("%s of %s is %s, want %s", field, name, got, want)
	}
}

func (p overlayProject) expectGone(t *testing.T, kind, name string) {
	t.Helper()
	if _, err := p.objects(kind).Get(t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("want %s to be gone, got %v", name, err)
	}
}

func (p overlayProject) patch(t *testing.T, kind, name string, how types.PatchType, patch string) {
	t.Helper()
	_, err := p.objects(kind).Patch(t.Context(), name, how, []byte(patch), metav1.PatchOptions{FieldManager: "someone"})
	harness.Must(t, err)
}

func (p overlayProject) create(t *testing.T, kind, text string) error {
	t.Helper()
	object := &unstructured.Unstructured{}
	harness.Must(t, object.UnmarshalJSON([]byte(text)))
	_, err := p.objects(kind).Create(t.Context(), object, metav1.CreateOptions{})
	return err
}

// add puts a file in the project until the subtest ends.
func (p overlayProject) add(t *testing.T, name string, documents ...string) {
	t.Helper()
	p.Write(t, name, strings.Join(documents, "\n---\n"))
	t.Cleanup(func() { harness.Must(t, os.RemoveAll(p.Path(name))) })
}

func overlayWidget(name string, size int) string {
	return fmt.Sprintf(`{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": %q}, "spec": {"size": %d}}`, name, size)
}

func overlayCRD(kind, scope, version, schema string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.example.com}
spec:
  group: example.com
  names: {kind: %[1]s, plural: %[2]ss}
  scope: %[3]s
  versions: [{name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, %[5]s}}}]`,
		kind, strings.ToLower(kind), scope, version, schema)
}

func TestOverlay(t *testing.T) {
	harness.HostPorts.Enter(t)
	project := harness.Fixture(t, "testdata/overlay")
	project.Setenv("CTRLDEV_CLUSTER", "local")
	project.Run(t, "up").Contains(t,
		"Left out ServiceMonitor widgets", "Added the Namespace widgets", "sidecar kube-rbac-proxy", "1 replica",
		"sample Widget huge was rejected", "too large a widget", "Left out Gadget undefined",
	).Lacks(t, "Widget unfinished was rejected")
	p := overlayProject{project, project.Cluster(t)}

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"webhooks answer once up returns", p.webhooksAnswer},
		{"a second up writes nothing", p.secondUpWritesNothing},
		{"up repairs the overlay and leaves edited samples", p.upRepairs},
		{"what leaves the overlay is pruned", p.prunes},
		{"an immutable field changes", p.replaces},
		{"certificates that the manager wrote stay", p.keepsOwnCertificates},
		{"old and huge CRDs", p.installsAwkwardCRDs},
		{"refused CRD changes", p.explainsRefusedCRDs},
		{"prerequisites", p.appliesPrerequisites},
		{"a webhook that cannot be reached", p.explainsUnreachableWebhooks},
		{"webhooks that have died", p.getsPastDeadWebhooks},
		{"no manager", p.blocksNothingWithoutManager},
	} {
		if !t.Run(step.name, step.run) {
			break
		}
	}
}

func (p overlayProject) webhooksAnswer(t *testing.T) {
	if err := p.create(t, overlayWidgets, overlayWidget("large", 11)); err == nil || !strings.Contains(err.Error(), "too large a widget") {
		t.Errorf("got %v, want the webhook's refusal", err)
	}
	p.expect(t, overlayWidgetsV2, "sample", "spec.count", "3")
	p.expect(t, overlayWidgets, "built-in", "spec.size", "2")
}

func (p overlayProject) secondUpWritesNothing(t *testing.T) {
	p.Run(t, "up", "-v").Lacks(t, "Applied ")
	versions := func() (all []string) {
		for _, object := range [][2]string{
			{overlayCRDs, "widgets.example.com"}, {overlayWebhooks, "widgets"}, {overlayWebhooks, "ctrldev-probe"},
			{"/v1/secrets/widgets", "serving"}, {overlayWidgets, "sample"},
		} {
			all = append(all, p.get(t, object[0], object[1]).GetResourceVersion())
		}
		return all
	}
	before := versions()
	p.Run(t, "up")
	if after := versions(); !slices.Equal(before, after) {
		t.Errorf("the resource versions went from %v to %v", before, after)
	}
}

func (p overlayProject) upRepairs(t *testing.T) {
	harness.Must(t, p.objects(overlayBindings).Delete(t.Context(), "widgets", metav1.DeleteOptions{}))
	harness.Must(t, p.objects(overlayWidgets).Delete(t.Context(), "unfinished", metav1.DeleteOptions{}))
	p.patch(t, overlayRoles, "widgets", types.JSONPatchType, `[{"op": "replace", "path": "/rules/0/verbs", "value": ["list"]}]`)
	p.patch(t, overlayWidgets, "sample", types.MergePatchType, `{"spec": {"size": 4}}`)
	p.Run(t, "up")
	p.get(t, overlayBindings, "widgets")
	p.get(t, overlayWidgets, "unfinished")
	p.expect(t, overlayRoles, "widgets", "rules", "verbs:[get]")
	p.expect(t, overlayWidgets, "sample", "spec.size", "4")
}

func (p overlayProject) prunes(t *testing.T) {
	harness.Must(t, p.create(t, overlayConfigMaps, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "theirs"}}`))
	p.add(t, "deploy/extra.yaml",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: ours}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}, data: {a: b}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: extra}}`,
		overlayCRD("Extra", "Cluster", "v1", ""),
		// The run fails after it has applied the rest, which must not be forgotten.
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: NOT_A_NAME}}`)
	p.MustFail(t, 1, "up").Contains(t, "refuses ConfigMap NOT_A_NAME")
	p.get(t, overlayConfigMaps, "ours")

	harness.Must(t, os.Remove(p.Path("deploy/extra.yaml")))
	p.Run(t, "up")
	p.expectGone(t, overlayConfigMaps, "ours")
	p.get(t, overlayConfigMaps, "theirs")
	p.get(t, overlayCRDs, "extras.example.com")
	p.expect(t, overlayNamespaces, "extra", "status.phase", "Active")
}

func (p overlayProject) replaces(t *testing.T) {
	undo := p.Edit(t, "deploy/manager.yaml", "kind: ClusterRole, name: widgets", "kind: Nonsense, name: widgets")
	p.MustFail(t, 1, "up").Contains(t, "refuses ClusterRoleBinding widgets")
	p.expect(t, overlayBindings, "widgets", "roleRef.name", "widgets")
	undo()

	t.Cleanup(p.Edit(t, "deploy/manager.yaml", "kind: ClusterRole, name: widgets", "kind: ClusterRole, name: view"))
	p.Run(t, "up")
	p.expect(t, overlayBindings, "widgets", "roleRef.name", "view")
}

func (p overlayProject) keepsOwnCertificates(t *testing.T) {
	p.add(t, "deploy/own.yaml",
		`{apiVersion: v1, kind: Secret, metadata: {name: own, namespace: default, labels: {edit: one}}, type: kubernetes.io/tls, data: {tls.crt: "", tls.key: Cg==}}`,
		`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: own, labels: {edit: one}}
webhooks:
- {name: own.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {caBundle: Cg==, service: {name: hooks, namespace: widgets}}}`)
	ca, _, _ := unstructured.NestedString(p.get(t, "/v1/secrets/widgets", "serving").Object, "data", "ca.crt")
	written := base64.StdEncoding.EncodeToString([]byte("by the manager"))

	// The test does the manager's part, while up waits for the webhook to be trusted.
	up := p.Start(t, "up")
	harness.Eventually(t, func() error {
		_, err := p.objects(overlayWebhooks).Get(t.Context(), "own", metav1.GetOptions{})
		return err
	})
	p.patch(t, overlaySecrets, "own", types.MergePatchType, fmt.Sprintf(`{"data": {"tls.crt": %[1]q, "tls.key": %[1]q}}`, written))
	p.patch(t, overlayWebhooks, "own", types.JSONPatchType, fmt.Sprintf(`[{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": %q}]`, ca))
	up.Wait(t).Exited(t, 0)

	p.Write(t, "deploy/own.yaml", strings.ReplaceAll(p.Read(t, "deploy/own.yaml"), "edit: one", "edit: two"))
	p.Run(t, "up")
	p.expect(t, overlaySecrets, "own", "metadata.labels.edit", "two")
	p.expect(t, overlaySecrets, "own", "data", fmt.Sprintf("tls.crt:%[1]s tls.key:%[1]s", written))
	p.expect(t, overlayWebhooks, "own", "webhooks", ca)

	p.Run(t, "up", "--webhooks", "off")
	p.expect(t, overlayWebhooks, "own", "webhooks", "<nil>")
	p.expect(t, overlayWidgets, "huge", "spec.size", "1000")
}

func (p overlayProject) installsAwkwardCRDs(t *testing.T) {
	described := func(kind string, kibibytes int) string {
		var fields strings.Builder
		for i := range kibibytes {
			fmt.Fprintf(&fields, "f%d: {type: string, description: %s}, ", i, strings.Repeat("x", 1000))
		}
		return overlayCRD(kind, "Cluster", "v1", "properties: {"+fields.String()+"}")
	}
	p.add(t, "deploy/awkward.yaml", described("Large", 1400), described("Oversized", 1700), `
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: olds.example.com}
spec:
  group: example.com
  version: v1
  names: {kind: Old, plural: olds}
  validation: {openAPIV3Schema: {properties: {spec: {properties: {size: {type: integer}}}}}}`,
		`{apiVersion: example.com/v1, kind: Old, metadata: {name: old}, spec: {undeclared: kept}}`,
		`{apiVersion: example.com/v1, kind: Large, metadata: {name: large}, f1: one}`)
	p.Run(t, "up").Contains(t, "from v1beta1", "descriptions out of the CRD oversizeds").Lacks(t, "out of the CRD larges")
	p.expect(t, "example.com/v1/olds/widgets", "old", "spec.undeclared", "kept")
	p.expect(t, "example.com/v1/larges/", "large", "f1", "one")
	for _, name := range []string{"larges.example.com", "oversizeds.example.com"} {
		harness.Must(t, p.objects(overlayCRDs).Delete(t.Context(), name, metav1.DeleteOptions{}))
	}
}

func (p overlayProject) explainsRefusedCRDs(t *testing.T) {
	for want, crd := range map[string]string{
		"keeps its scope":   overlayCRD("Extra", "Namespaced", "v1", ""),
		"keep that version": overlayCRD("Extra", "Cluster", "v2", ""),
		"type or marker":    overlayCRD("Extra", "Cluster", "v1", "properties: {size: {type: integer, default: large}}"),
		"clashes with":      strings.ReplaceAll(overlayCRD("Extra", "Cluster", "v1", ""), "extras", "extraes"),
	} {
		p.add(t, "deploy/extra.yaml", crd)
		p.MustFail(t, 1, "up").Contains(t, want)
	}
}

func (p overlayProject) appliesPrerequisites(t *testing.T) {
	t.Cleanup(p.Edit(t, "ctrldev.yaml", "main:", "manifests: [first.yaml]\nmain:"))
	p.add(t, "deploy/namespace.yaml", `{apiVersion: v1, kind: Namespace, metadata: {name: widgets, labels: {from: overlay}}}`)
	p.add(t, "first.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: first, namespace: widgets}}`, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  names: {kind: ServiceMonitor, plural: servicemonitors}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
	p.Run(t, "up").Lacks(t, "Left out ServiceMonitor")
	p.get(t, "monitoring.coreos.com/v1/servicemonitors/widgets", "widgets")
	p.Run(t, "up", "-v").Lacks(t, "Applied ")
	p.expect(t, overlayNamespaces, "widgets", "metadata.labels.from", "overlay")
}

func (p overlayProject) explainsUnreachableWebhooks(t *testing.T) {
	p.add(t, "deploy/lost.yaml", `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: lost}
webhooks:
- {name: lost.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: absent, namespace: widgets}}}`)
	p.MustFail(t, 1, "up").Contains(t, "cannot reach the webhook lost.example.com", "a Service that the overlay does not create")
}

func (p overlayProject) getsPastDeadWebhooks(t *testing.T) {
	harness.Must(t, p.create(t, overlayWidgets, overlayWidget("stuck", 1)))
	p.patch(t, overlayWidgets, "stuck", types.MergePatchType, `{"metadata": {"finalizers": ["example.com/gone"]}}`)
	p.Run(t, "up", "--", "--hang-up")

	p.Run(t, "reset").Contains(t, "sample Widget sample was rejected")
	p.expectGone(t, overlayWidgets, "stuck")
	p.get(t, overlayWidgets, "built-in")
	p.get(t, overlayWebhooks, "widgets")
	p.expect(t, overlayCRDs, "widgets.example.com", "spec.conversion.strategy", "Webhook")

	// The dead webhook guards Secrets, and only this run can bring it back.
	p.add(t, "deploy/secret.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: guarded, namespace: default}}`)
	p.Run(t, "up")
	p.get(t, overlaySecrets, "guarded")
	p.webhooksAnswer(t)

	p.patch(t, overlayWidgets, "sample", types.MergePatchType, `{"spec": {"size": 4}}`)
	p.Run(t, "reset")
	p.expect(t, overlayWidgets, "sample", "spec.size", "3")
}

func (p overlayProject) blocksNothingWithoutManager(t *testing.T) {
	p.Run(t, "up", "--run", "none")
	for kind, object := range map[string]string{
		overlaySecrets:   `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "free"}}`,
		overlayWidgetsV2: `{"apiVersion": "example.com/v2", "kind": "Widget", "metadata": {"name": "free"}}`,
	} {
		// The API server takes a moment to see that the webhooks have gone.
		harness.Eventually(t, func() error { return p.create(t, kind, object) })
	}

	p.Run(t, "up", "--run", "host")
	p.webhooksAnswer(t)
}
