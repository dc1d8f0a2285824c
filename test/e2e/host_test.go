package e2e_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/debugclient"
	"github.com/ctrldev/ctrldev/test/harness/nonroot"
)

func TestHostOnLocal(t *testing.T) {
	harness.HostPorts.Enter(t)
	h := hostSample(t)
	h.Setenv("AWS_SECRET_ACCESS_KEY", "stays-outside")
	h.Setenv("PASSED", "on request")
	h.Setenv("CTRLDEV_ENV", "PASSED")
	h.up(t)

	t.Run("world", h.testWorld)
	h.testAsInAPod(t)
	t.Run("a missing verb is refused", h.testRefusal)
	t.Run("breakpoint", h.testBreakpoint)
	t.Run("as admin", h.testAsAdmin)
	t.Run("recovery", h.testRecovery)
	t.Run("edit loop", h.testEditLoop)
	t.Run("without namespaces", h.testWithoutNamespaces)
	t.Run("taken ports", h.testTakenPorts)
}

func TestHostAsNonRoot(t *testing.T) {
	harness.HostPorts.Enter(t)
	assets := harness.Assets(t)
	apiServer, err := filepath.EvalSymlinks(filepath.Join(assets, "kube-apiserver"))
	harness.Must(t, err)
	variables := []string{"E2E_BIN=" + assets, "E2E_BINARY=" + harness.Binary(t)}
	if nonroot.Rerun(t, variables, harness.Root(t), harness.Binary(t), assets, filepath.Dir(apiServer)) {
		return
	}
	h := hostSample(t)
	h.up(t)
	h.testAsInAPod(t)
	runVariant(t, "a missing verb is refused", h.testRefusal)
	runVariant(t, "breakpoint", h.testBreakpoint)
}

// testHostOnKind runs the manager of a sample whose cluster is kind.
func testHostOnKind(t *testing.T, sample *harness.Project, images harness.Images) {
	h := withWorld(t, sample.With("CTRLDEV_BASE_IMAGE="+images.Base))
	// The usual ports belong to another lane.
	ports := strings.NewReplacer("8081", "18081", "8443", "18443")
	for _, name := range []string{"config/manager/manager.yaml", "config/default/manager_metrics_patch.yaml", "config/default/metrics_service.yaml"} {
		h.Write(t, name, ports.Replace(h.Read(t, name)))
	}
	h.up(t)
	h.testAsInAPod(t)
	runVariant(t, "a missing verb is refused", h.testRefusal)
	runVariant(t, "breakpoint", h.testBreakpoint)

	t.Run("only one copy runs", func(t *testing.T) {
		process := h.process(t)
		h.Run(t, "up", "--run", "pod")
		if process.Alive() {
			t.Error("the host manager runs beside the pod")
		}
		h.testAdmission(t)
		h.testConversion(t)

		h.Run(t, "up")
		own := h.awaitWorkload(t, harness.SampleNamespace, "markdownview-controller-manager")
		pods, err := h.cluster.Core.CoreV1().Pods(harness.SampleNamespace).List(t.Context(), metav1.ListOptions{})
		harness.Must(t, err)
		for _, pod := range pods.Items {
			// The kubelet takes a moment more to remove a deleted pod whose containers have ended.
			running := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
			if pod.UID != own.UID && (running || pod.DeletionTimestamp == nil) {
				t.Errorf("pod %s is %s beside the host manager", pod.Name, pod.Status.Phase)
			}
		}
		h.testAdmission(t)
		h.testConversion(t)
		h.awaitViewer(t, h.createView(t))
	})
}

// hostProject is the sample with a two-version CRD, and a manager that prints what it finds around it.
type hostProject struct {
	*harness.Project
	cluster *harness.Cluster
}

func hostSample(t *testing.T) *hostProject {
	t.Helper()
	return withWorld(t, harness.Sample(t).With("CTRLDEV_CLUSTER=local"))
}

// withWorld makes a hostProject of the sample.
func withWorld(t *testing.T, p *harness.Project) *hostProject {
	t.Helper()
	harness.Must(t, os.CopyFS(p.Dir, os.DirFS("testdata/host/world")))
	p.Edit(t, "cmd/main.go", "// +kubebuilder:scaffold:builder", "addWorld(mgr)")
	p.Edit(t, "config/default/kustomization.yaml", "\npatches:", "\ncomponents: [../world]\n\npatches:")
	p.Setenv("CTRLDEV_RUN", "host")
	p.Setenv("CTRLDEV_NO_GENERATE", "true")
	return &hostProject{Project: p}
}

func (h *hostProject) up(t *testing.T) {
	t.Helper()
	h.Run(t, "up")
	h.cluster = h.Cluster(t)
}

// testAsInAPod checks what must hold on every cluster and for every user.
func (h *hostProject) testAsInAPod(t *testing.T) {
	t.Run("workload", func(t *testing.T) { h.awaitWorkload(t, harness.SampleNamespace, "markdownview-controller-manager") })
	t.Run("admission", h.testAdmission)
	t.Run("conversion", h.testConversion)
	t.Run("children go with their owner", h.testGarbageCollection)
}

func (h *hostProject) testAdmission(t *testing.T) {
	view := hostView()
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	defaulted, err := h.cluster.Views().Create(t.Context(), view, dryRun)
	harness.Must(t, err)
	if image, _, _ := unstructured.NestedString(defaulted.Object, "spec", "viewerImage"); !strings.Contains(image, "mdbook") {
		t.Errorf("the defaults are missing from %v", defaulted.Object["spec"])
	}
	harness.Must(t, unstructured.SetNestedField(view.Object, int64(1000), "spec", "replicas"))
	if _, err := h.cluster.Views().Create(t.Context(), view, dryRun); err == nil || !strings.Contains(err.Error(), "denied the request") {
		t.Errorf("1000 replicas got %v, want the webhook's refusal", err)
	}
}

func (h *hostProject) testConversion(t *testing.T) {
	distances := func(version string) dynamic.ResourceInterface {
		return h.cluster.Dynamic.Resource(schema.GroupVersionResource{Group: "units.example.com", Version: version, Resource: "distances"})
	}
	created, err := distances("v2").Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "units.example.com/v2", "kind": "Distance",
		"metadata": map[string]any{"generateName": "walk-"}, "spec": map[string]any{"centimetres": int64(700)},
	}}, metav1.CreateOptions{})
	harness.Must(t, err)
	for version, want := range map[string]string{"v1": "map[metres:7]", "v2": "map[centimetres:700]"} {
		read, err := distances(version).Get(t.Context(), created.GetName(), metav1.GetOptions{})
		harness.Must(t, err)
		if got := fmt.Sprint(read.Object["spec"]); got != want {
			t.Errorf("as %s the spec is %s, want %s", version, got, want)
		}
	}
}

func (h *hostProject) testGarbageCollection(t *testing.T) {
	name := h.createView(t)
	h.awaitViewer(t, name)
	harness.Must(t, h.cluster.Views().Delete(t.Context(), name, metav1.DeleteOptions{}))
	harness.Eventually(t, func() error {
		for _, err := range h.getViewer(t, name) {
			if !apierrors.IsNotFound(err) {
				return fmt.Errorf("a child of %s is left (%w)", name, err)
			}
		}
		return nil
	})
}

func (h *hostProject) testRefusal(t *testing.T) {
	restore := h.forbidDeployments(t)
	h.Run(t, "up")
	name := h.createView(t)
	h.awaitLog(t, `viewer-`+name+`\" is forbidden: User \"system:serviceaccount:markdownview-system:markdownview-controller-manager\"`)
	restore()
	h.Run(t, "up")
	h.awaitViewer(t, name)
}

// forbidDeployments takes one verb from the manager's role.
func (h *hostProject) forbidDeployments(t *testing.T) (restore func()) {
	t.Helper()
	return h.Edit(t, "config/rbac/role.yaml", "  - deployments\n  verbs:\n  - create\n", "  - deployments\n  verbs:\n")
}

func (h *hostProject) testBreakpoint(t *testing.T) {
	session, port := h.startDebug(t)
	want := debugclient.Location{File: h.Path(harness.SampleController), Line: h.Line(t, harness.SampleController, "seen := r.sync(ctx, view)")}
	client := debugclient.DAP(t, port, want)
	if got := client.AwaitStop(t); got != want {
		t.Errorf("stopped at %v, want %v", got, want)
	}
	if got := client.Eval(t, "req.Namespace"); got != metav1.NamespaceDefault {
		t.Errorf("req.Namespace is %q", got)
	}

	// Left at the breakpoint, the manager would block every write.
	paused := h.process(t)
	session.Kill(t)
	harness.Eventually(t, func() error {
		if status := hostStatus(t, h.Project); paused.Alive() || status.State != manager.Ready {
			return fmt.Errorf("after `debug` was killed, the manager is %+v", status)
		}
		return nil
	})
	h.testAdmission(t)
}

// startDebug holds the manager for a client, whose breakpoints so meet the first reconcile.
func (h *hostProject) startDebug(t *testing.T) (*harness.Process, int) {
	t.Helper()
	session := h.Start(t, "debug", "--wait", "--port", "0")
	port, err := strconv.Atoi(session.WaitForMatch(t, `Delve is listening on 127\.0\.0\.1:(\d+)`)[1])
	harness.Must(t, err)
	return session, port
}

func hostView() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "view.example.com/v1", "kind": "MarkdownView",
		"metadata": map[string]any{"generateName": "book-"},
		"spec":     map[string]any{"markdowns": map[string]any{"SUMMARY.md": "# Summary"}},
	}}
}

func (h *hostProject) createView(t *testing.T) (name string) {
	t.Helper()
	view, err := h.cluster.Views().Create(t.Context(), hostView(), metav1.CreateOptions{})
	harness.Must(t, err)
	return view.GetName()
}

// getViewer returns the outcome of reading a view's Deployment and its Service.
func (h *hostProject) getViewer(t *testing.T, name string) []error {
	_, deployment := h.cluster.Core.AppsV1().Deployments(metav1.NamespaceDefault).Get(t.Context(), "viewer-"+name, metav1.GetOptions{})
	_, service := h.cluster.Core.CoreV1().Services(metav1.NamespaceDefault).Get(t.Context(), "viewer-"+name, metav1.GetOptions{})
	return []error{deployment, service}
}

func (h *hostProject) awaitViewer(t *testing.T, name string) {
	t.Helper()
	harness.Eventually(t, func() error { return errors.Join(h.getViewer(t, name)...) })
}

func (h *hostProject) awaitLog(t *testing.T, texts ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		log := h.Run(t, "logs", "--raw").Stdout
		for _, text := range texts {
			if !strings.Contains(log, text) {
				return fmt.Errorf("no %q in the manager's log:\n%s", text, log)
			}
		}
		return nil
	})
}

func hostStatus(t *testing.T, p *harness.Project) manager.Status {
	t.Helper()
	var status struct {
		Manager manager.Status `json:"manager"`
	}
	p.JSON(t, &status, "status")
	return status.Manager
}

// process returns the running manager.
func (h *hostProject) process(t *testing.T) proc.ID {
	t.Helper()
	status := hostStatus(t, h.Project)
	var pid int
	if _, err := fmt.Sscanf(status.Where, "process %d", &pid); err != nil {
		t.Fatalf("the manager is %+v", status)
	}
	id, err := proc.Identify(pid)
	harness.Must(t, err)
	return id
}
