package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
	"github.com/ctrldev/ctrldev/internal/trace/recorder"
	"github.com/ctrldev/ctrldev/test/harness"
)

const (
	serviceCreateMarker = `// +kubebuilder:rbac:groups="",resources=services,verbs=create`
	// misbehaviour makes the sample's reconciler log an annotation, and loop while another is set.
	misbehaviour = `log.Info("Noted", "note", view.Annotations["note"])
	if view.Annotations["spin"] != "" {
		before := view.DeepCopy()
		view.Status.Selector = fmt.Sprint("at=", time.Now().UnixNano())
		return ctrl.Result{}, r.Client.Status().Patch(ctx, view, client.MergeFrom(before))
	}
	seen := r.sync(ctx, view)`

	gadgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Gadget, plural: gadgets}
  versions:
  - &version
    name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
  - {<<: *version, name: v2, storage: false}
`
)

// traced is a project whose cluster is recorded.
type traced struct {
	*harness.Project
	cluster *harness.Cluster
}

// The subtests share one `dev` on a local cluster, and depend on those before them.
func TestTrace(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := &traced{Project: harness.Sample(t)}
	p.Setenv("KUBEBUILDER_ASSETS", harness.Assets(t))
	p.Setenv("CTRLDEV_CLUSTER", "local")
	p.MustFail(t, 1, "trace").Contains(t, "no cluster", "ctrldev up")
	p.Write(t, "gadgets.yaml", gadgetCRD)
	p.Write(t, "ctrldev.yaml", "manifests: [gadgets.yaml]\n")
	p.Edit(t, harness.SampleController, `"errors"`, `"errors"; "fmt"; "time"`)
	p.Edit(t, harness.SampleController, "seen := r.sync(ctx, view)", misbehaviour)
	p.Edit(t, harness.SampleController, "markdownviews/status,verbs=update", "markdownviews/status,verbs=update;patch")
	p.Edit(t, harness.SampleController, "configmaps;services,verbs=get;list;watch;create;patch",
		"configmaps,verbs=create\n"+`// +kubebuilder:rbac:groups="",resources=configmaps;services,verbs=get;list;watch;patch;delete`)
	dev := p.Start(t, "dev")

	step := func(name string, test func(*testing.T)) {
		if !t.Run(name, test) {
			t.FailNow()
		}
	}
	step("a missing verb is refused on the host, and its marker mends it", func(t *testing.T) { p.missingVerb(t, dev) })
	step("an object and all that it owns", p.family)
	step("every way to write", p.waysToWrite)
	step("no Secret value is recorded", p.secrets)
	step("a hot loop", func(t *testing.T) {
		if strings.Contains(dev.Output(), "hot loop") {
			t.Errorf("a false alarm:\n%s", dev.Output())
		}
		p.Run(t, "kubectl", "annotate", "markdownview", "sample", "spin=yes")
		dev.WaitForMatch(t, `warning: hot loop: .* MarkdownView default/sample .*changing status\.selector`)
		p.Run(t, "kubectl", "annotate", "markdownview", "sample", "spin-")
	})
	dev.Kill(t)
	step("a killed recorder loses and repeats nothing", p.rotationAndKill)
	step("follow and save", p.followAndSave)
	step("down", func(t *testing.T) {
		id := p.recorder(t)
		p.Run(t, "down")
		if id.Alive() || p.Exists(recorder.Dir(p.files())) {
			t.Error("the recorder or its files are left")
		}
		outside := p.In(t.TempDir())
		outside.Run(t, "trace", "--from", p.Path("all.trace"), "deployments/viewer-sample").Contains(t, "ReplicaSet").Lacks(t, "Service default")
	})
}

func (p *traced) files() *state.Files { return state.HomeAt(p.Home).Project(p.Dir) }

func (p *traced) recorder(t *testing.T) proc.ID {
	t.Helper()
	id, running := proc.Daemon(filepath.Join(recorder.Dir(p.files()), "recorder")).Running()
	if !running {
		t.Fatal("the recorder does not run")
	}
	return id
}

// entries runs `trace -o json`.
func (p *traced) entries(t *testing.T, args ...string) (entries []trace.Entry) {
	t.Helper()
	for line := range strings.Lines(p.Run(t, append([]string{"trace", "-o", "json"}, args...)...).Stdout) {
		var e trace.Entry
		harness.Must(t, json.Unmarshal([]byte(line), &e))
		entries = append(entries, e)
	}
	return entries
}

// awaitTrace waits until `trace -v` prints all of texts.
func (p *traced) awaitTrace(t *testing.T, object string, texts ...string) (shown harness.Result) {
	t.Helper()
	harness.Eventually(t, func() error {
		shown = p.Try(t, "trace", "-v", object)
		for _, text := range texts {
			if !strings.Contains(shown.Stdout, text) {
				return fmt.Errorf("no %q in %s", text, shown)
			}
		}
		return nil
	})
	return shown
}

// awaitWrites waits until what kubectl has done to an object is recorded as want, each write as its outcome and changes.
func (p *traced) awaitWrites(t *testing.T, object string, want ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		var got []string
		for _, e := range p.entries(t, object) {
			if r := e.Request; r != nil && r.User == "kubernetes-admin" {
				got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %s %v", e.Object.Kind, r.Outcome, r.Changes), " []"))
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the writes to %s are\n%s\nand should be\n%s", object, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		return nil
	})
}

func (p *traced) apply(t *testing.T, verb, text string, flags ...string) harness.Result {
	t.Helper()
	p.Write(t, "object.yaml", text)
	return p.Try(t, append([]string{"kubectl", verb, "--filename=object.yaml"}, flags...)...)
}

func (p *traced) missingVerb(t *testing.T, dev *harness.Process) {
	dev.WaitFor(t, "warning: the manager may not create services in namespace default")
	dev.WaitFor(t, serviceCreateMarker)
	harness.Eventually(t, func() error {
		// The warning may come before this line or after it.
		if !strings.Contains(dev.Output(), "Watching for edits") {
			return errors.New(dev.Output())
		}
		return nil
	})
	p.cluster = p.Cluster(t)
	p.Run(t, "rbac").Contains(t, serviceCreateMarker)
	var report rbac.Report
	failed := p.MustFail(t, 1, "rbac", "--check", "-o", "json")
	harness.Must(t, json.Unmarshal([]byte(failed.Stdout), &report))
	if !slices.Equal(report.Markers, []string{serviceCreateMarker}) {
		t.Fatalf("the markers are %q", report.Markers)
	}
	p.awaitTrace(t, "markdownview/sample", "patch Service default/viewer-sample: refused (403)", "likely trigger: a retry")

	p.Edit(t, harness.SampleController, "// +kubebuilder:rbac:", report.Markers[0]+"\n// +kubebuilder:rbac:")
	dev.WaitForMatch(t, `markdownview_controller\.go.*: .*compiled`)
	p.awaitTrace(t, "service/viewer-sample", "patch Service default/viewer-sample: created")
	p.Run(t, "rbac", "--check").Contains(t, "granted since").Lacks(t, serviceCreateMarker)
	p.JSON(t, &report, "rbac")
	i := slices.IndexFunc(report.Unused, func(u rbac.Unused) bool { return u.Resource == "services" })
	if i < 0 || !slices.Contains(report.Unused[i].Verbs, "delete") || slices.ContainsFunc(report.Unused[i].Verbs, func(verb string) bool {
		return slices.Contains([]string{"list", "watch", "create", "patch"}, verb)
	}) {
		t.Errorf("delete is the one write on Services that is not used, but the report has %+v", report.Unused)
	}
}

func (p *traced) family(t *testing.T) {
	p.cluster.AwaitAvailable(t, "sample")
	p.Run(t, "kubectl", "create", "configmap", "unrelated")
	harness.Eventually(t, func() error {
		// The new manager's webhooks may not answer yet.
		if result := p.Try(t, "kubectl", "scale", "markdownview", "sample", "--replicas=9"); !strings.Contains(result.Stderr, "must be from 1 to 5") {
			return errors.New(result.String())
		}
		return nil
	})
	p.Run(t, "kubectl", "scale", "markdownview", "sample", "--replicas=2")
	p.awaitTrace(t, "markdownview/sample",
		"patch MarkdownView/scale default/sample: rejected", "must be from 1 to 5",
		"patch MarkdownView/scale default/sample\n"+strings.Repeat(" ", 16)+"~ spec.replicas: 1 → 2",
		"patch Deployment default/viewer-sample\n", "create Pod default/viewer-sample-", "~ status.readyReplicas: 1 → 2",
		"Normal AppliedDeployment", "INFO Reconciled generation=2", "likely trigger: ", "MarkdownView default/sample settled after",
	).Lacks(t, "unrelated")
	if !slices.ContainsFunc(p.entries(t, "MarkdownViews.view.example.com/sample"), func(e trace.Entry) bool { return e.Log != nil && e.Log.ReconcileID != "" }) {
		t.Error("no line of the log has its reconcileID")
	}
	p.Run(t, "trace", "cm/unrelated", "-n", "default").Contains(t, "kubectl", "create ConfigMap default/unrelated")
	p.MustFail(t, 1, "trace", "cm/unrelated", "-n", "other").Contains(t, "nothing is recorded", "next:")
	p.MustFail(t, 2, "trace", "sample").Contains(t, "KIND/NAME")
}

func (p *traced) waysToWrite(t *testing.T) {
	gadget := func(version, metadata, spec string) string {
		return fmt.Sprintf("{apiVersion: example.com/%s, kind: Gadget, metadata: {name: g, %s}, spec: %s}", version, metadata, spec)
	}
	apply := func(text string) { p.apply(t, "apply", text, "--server-side", "--force-conflicts").Exited(t, 0) }
	apply(gadget("v1", "finalizers: [example.com/hold]", "{size: 1}"))
	p.Run(t, "kubectl", "patch", "gadgets.v2.example.com/g", "--type=merge", `--patch={"spec":{"size":2}}`)
	p.Run(t, "kubectl", "patch", "gadgets.v1.example.com/g", "--type=merge", `--patch={"spec":{"size":2}}`)
	p.Run(t, "kubectl", "patch", "gadgets.v1.example.com/g", "--type=merge", `--patch={"spec":{"size":7}}`, "--dry-run=server")
	p.Run(t, "kubectl", "scale", "gadgets.v1.example.com/g", "--replicas=3")
	p.apply(t, "replace", gadget("v1", `resourceVersion: "1"`, "{size: 4}")).Exited(t, 1)
	uid := p.Run(t, "kubectl", "get", "gadget/g", "-o", "jsonpath={.metadata.uid}").Stdout
	owned := "generateName: part-, labels: {part: x}, ownerReferences: [{apiVersion: example.com/v2, kind: Gadget, name: g, uid: " + uid + "}]"
	p.apply(t, "create", "{apiVersion: v1, kind: ConfigMap, metadata: {"+owned+"}}").Exited(t, 0)
	p.Run(t, "kubectl", "delete", "--raw", "/api/v1/namespaces/default/configmaps?labelSelector=part")
	want := []string{
		`Gadget created [+ spec.size: 1 + metadata.finalizers: ["example.com/hold"]]`,
		`Gadget changed [~ spec.size: 1 → 2]`,
		`Gadget unchanged`,
		`Gadget changed [~ spec.size: 2 → 3]`,
		`Gadget conflict`,
		`ConfigMap created [+ metadata.generateName: "part-" + metadata.labels.part: "x"]`,
		`ConfigMap deleted`,
	}
	p.awaitWrites(t, "gadget/g", want...)
	p.Run(t, "kubectl", "delete", "gadgets.v1.example.com/g", "--wait=false")
	p.Run(t, "kubectl", "patch", "gadgets.v1.example.com/g", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
	p.awaitTrace(t, "gadget/g", "delete Gadget g: marked for deletion", "patch Gadget g: deleted", "- metadata.finalizers")
}

func (p *traced) secrets(t *testing.T) {
	const first, second, refused = "first-hush-hush", `second "hush-hush"`, "refused-hush-hush"
	view, err := p.cluster.Views().Get(t.Context(), "sample", metav1.GetOptions{})
	harness.Must(t, err)
	secret := func(value string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Secret, stringData: {word: %q}, metadata: {name: login,
  ownerReferences: [{apiVersion: view.example.com/v1, kind: MarkdownView, name: sample, uid: %s}]}}`, value, view.GetUID())
	}
	// A client-side apply copies the value into an annotation.
	p.apply(t, "apply", secret(first)).Exited(t, 0)
	p.apply(t, "apply", secret(second)).Exited(t, 0)
	p.Run(t, "kubectl", "patch", "secret/login", `--patch={"type":"Opaque"}`)
	p.MustFail(t, 1, "kubectl", "patch", "secret/login", `--patch={"type":"`+refused+`"}`).Contains(t, refused)
	p.awaitWrites(t, "secret/login",
		`Secret created [+ data.word: "REDACTED" + type: "Opaque"]`, `Secret changed [~ data.word: "REDACTED" → "REDACTED"]`,
		`Secret unchanged`, `Secret failed`)

	echo := "was " + first + ", is " + second + " or " + base64.StdEncoding.EncodeToString([]byte(first))
	p.Run(t, "kubectl", "annotate", "markdownview", "sample", "note="+echo)
	p.MustFail(t, 1, "kubectl", "patch", "service/viewer-sample", `--patch={"spec":{"type":"`+first+`"}}`).Contains(t, first)
	_, err = p.cluster.Core.CoreV1().Events(metav1.NamespaceDefault).Create(t.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: "echo"}, Reason: "Echo", Message: echo,
		InvolvedObject: corev1.ObjectReference{APIVersion: view.GetAPIVersion(), Kind: view.GetKind(), Namespace: view.GetNamespace(), Name: "sample"},
	}, metav1.CreateOptions{})
	harness.Must(t, err)
	const masked = "was REDACTED, is REDACTED or REDACTED"
	p.awaitTrace(t, "markdownview/sample", "Secret default/login",
		`+ metadata.annotations.note: "`+masked, `Noted note="`+masked, "Echo: "+masked, `Unsupported value: "REDACTED"`)

	stored, err := os.ReadDir(recorder.Dir(p.files()))
	harness.Must(t, err)
	for _, file := range stored {
		// A file that has gone was a draft of another.
		text, _ := os.ReadFile(filepath.Join(recorder.Dir(p.files()), file.Name()))
		for _, value := range []string{"hush", base64.StdEncoding.EncodeToString([]byte(first)), base64.StdEncoding.EncodeToString([]byte(second))} {
			if strings.Contains(string(text), value) {
				t.Errorf("%s has %q", file.Name(), value)
			}
		}
	}
}

// rotationAndKill makes the API server rotate its audit log under the recorder, and then writes behind its back.
func (p *traced) rotationAndKill(t *testing.T) {
	configMaps := p.cluster.Core.CoreV1().ConfigMaps(metav1.NamespaceDefault)
	const writes, last = 30, 31
	large := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "large"}, Data: map[string]string{"padding": strings.Repeat("x", 1e6), "count": "0"}}
	large, err := configMaps.Create(t.Context(), large, metav1.CreateOptions{})
	harness.Must(t, err)
	for i := 1; i <= last; i++ {
		if i == last {
			p.awaitTrace(t, "configmap/large", fmt.Sprintf(`→ "%d"`, writes))
			killAndWait(t, p.recorder(t))
		}
		large.Data["count"] = fmt.Sprint(i)
		large, err = configMaps.Update(t.Context(), large, metav1.UpdateOptions{})
		harness.Must(t, err)
	}
	shown := p.awaitTrace(t, "configmap/large", fmt.Sprintf(`~ data.count: "%d" → "%d"`, writes, last))
	if count := strings.Count(shown.Stdout, "~ data.count"); count != last || strings.Contains(shown.Stdout, "missing") {
		t.Errorf("%d of %d writes are shown by %s", count, last, shown)
	}
	seen := map[string]bool{}
	for _, e := range p.entries(t, "markdownview/sample") {
		if e.ID != "" && seen[e.ID] {
			t.Errorf("recorded twice: %s", e.Summary())
		}
		seen[e.ID] = true
	}
}

func (p *traced) followAndSave(t *testing.T) {
	follower := p.Start(t, "trace", "configmap/later", "-f", "-o", "json", "--save", "later.trace")
	p.Run(t, "kubectl", "create", "configmap", "later", "--from-literal=said=\x1b[2Jhello")
	follower.WaitFor(t, `"outcome":"created"`)
	follower.WaitFor(t, `"type":"settled"`)
	follower.Interrupt(t).Contains(t, "Saved the trace")
	p.Run(t, "trace", "--from", "later.trace").Contains(t, "create ConfigMap default/later", "hello").Lacks(t, "\x1b", "default/sample")

	p.Run(t, "trace", "--save", "all.trace")
	goMod := p.Read(t, "go.mod")
	p.MustFail(t, 2, "trace", "--save", "go.mod").Contains(t, "is not a trace")
	p.MustFail(t, 1, "trace", "--from", "go.mod").Contains(t, "is not a saved trace")
	if p.Read(t, "go.mod") != goMod {
		t.Error("--save replaced a file that is no trace")
	}
}

// trace shows that a pod on kind is recorded, and refused, as a host process on a local cluster is.
func (p *podProject) trace(t *testing.T) {
	recorded := &traced{Project: p.Project, cluster: p.cluster}
	recorded.awaitTrace(t, "markdownview/sample", "Freshly written", "patch ConfigMap default/markdowns-sample\n",
		"kubelet", "INFO Reconciled", "rejected", "Normal AppliedConfigMap")
	p.Run(t, "rbac", "--check")

	roles := p.cluster.Core.RbacV1().ClusterRoles()
	role, err := roles.Get(t.Context(), "markdownview-manager-role", metav1.GetOptions{})
	harness.Must(t, err)
	rules := role.DeepCopy().Rules
	for i, rule := range role.Rules {
		role.Rules[i].Verbs = slices.DeleteFunc(rule.Verbs, func(verb string) bool { return verb == "create" && slices.Contains(rule.Resources, "services") })
	}
	role, err = roles.Update(t.Context(), role, metav1.UpdateOptions{})
	harness.Must(t, err)
	harness.Eventually(t, func() error {
		// The API server takes a moment to learn of the role.
		p.Run(t, "kubectl", "delete", "service", "viewer-sample", "--ignore-not-found")
		if result := p.Try(t, "rbac", "--check"); result.Code != 1 || !strings.Contains(result.Stdout, serviceCreateMarker) {
			return errors.New(result.String())
		}
		return nil
	})
	role.Rules = rules
	_, err = roles.Update(t.Context(), role, metav1.UpdateOptions{})
	harness.Must(t, err)

	recorded.rotationAndKill(t)
	p.Run(t, "kubectl", "delete", "configmap", "large")
	node := recorded.files().Name + "-control-plane"
	harness.Eventually(t, func() error {
		p.touch(t)
		_, err := p.cluster.Core.CoreV1().Services(metav1.NamespaceDefault).Get(t.Context(), "viewer-sample", metav1.GetOptions{})
		if readers := p.Exec(t, "docker", "exec", node, "sh", "-c", "cat /proc/[0-9]*/comm 2>/dev/null; true").Stdout; strings.Count(readers, "tail\n") != 1 {
			return errors.New("the killed recorder's reader is left on the node")
		}
		return err
	})
}
