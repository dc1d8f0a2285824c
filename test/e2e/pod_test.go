package e2e_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

const (
	podNamespace  = "markdownview-system"
	podReconciler = "internal/controller/markdownview_controller.go"
)

// podProject is the sample on kind, with its manager in a pod.
type podProject struct {
	*harness.Project
	cluster *harness.Cluster
	images  harness.Images
	edits   int
	// logged is what the reconciler was last made to log.
	logged string
}

// The subtests share one cluster, and each leaves the project's files working.
func TestPod(t *testing.T) {
	harness.Kind.Enter(t)
	p := &podProject{Project: harness.Sample(t)}
	p.images = p.UseKind(t)
	p.Setenv("CTRLDEV_IMAGES", p.images.MDBook)
	world, err := os.ReadFile("testdata/pod/world.go.tmpl")
	harness.Must(t, err)
	p.Write(t, "cmd/world.go", string(world))
	p.Edit(t, "config/manager/manager.yaml", "  name: system\n", "  name: system\n  labels: {pod-security.kubernetes.io/enforce: restricted}\n")
	p.Commit(t)

	p.Run(t, "up").Contains(t, "http://127.0.0.1:")
	p.cluster = p.Cluster(t)

	t.Run("serves the sample", p.servesTheSample)
	t.Run("up again changes nothing", p.upAgain)
	t.Run("lost records", p.lostRecords)
	t.Run("trace and rbac", p.trace)
	t.Run("bad input", p.badInput)
	t.Run("the manager's world", p.world)
	t.Run("other images", p.otherImages)
	t.Run("dev", p.dev)
	t.Run("debug", p.debug)
	t.Run("another operator", func(t *testing.T) { testOverlayInAPod(t, p) })
	t.Run("down", p.down)
}

func (p *podProject) servesTheSample(t *testing.T) {
	p.cluster.AwaitAvailable(t, "sample")
	var status struct {
		Manager  struct{ State, Run string }
		Forwards []struct{ URL string }
	}
	p.JSON(t, &status, "status")
	if status.Manager.State != "ready" || status.Manager.Run != "pod" || len(status.Forwards) != 1 {
		t.Fatalf("status is %+v", status)
	}
	page := status.Forwards[0].URL + "/welcome.html"
	harness.AwaitPage(t, page, "This page is a field")

	p.Run(t, "kubectl", "patch", "markdownview", "sample", "--type=merge", "-p", `{"spec":{"markdowns":{"welcome.md":"Freshly written"}}}`)
	harness.AwaitPage(t, page, "Freshly written")
	p.MustFail(t, 1, "kubectl", "scale", "markdownview", "sample", "--replicas=1000").Contains(t, "must be from 1 to 5")
	p.Run(t, "logs").Contains(t, "Reconciled")
	p.Run(t, "metrics").Contains(t, "markdownview_")
}

func (p *podProject) upAgain(t *testing.T) {
	before := p.container(t)
	p.Run(t, "up").Lacks(t, "applied", "Built", "Created")
	if after := p.container(t); after != before {
		t.Errorf("the container changed from %s to %s", before, after)
	}
	if changes := p.Changes(t); changes != "" {
		t.Errorf("up left:\n%s", changes)
	}
}

func (p *podProject) badInput(t *testing.T) {
	before := p.container(t)
	undo := p.Edit(t, podReconciler, "seen := r.sync(ctx, view)", "seen := r.synch(ctx, view)")
	p.MustFail(t, 1, "up").Contains(t, fmt.Sprintf("%s:%d", podReconciler, p.Line(t, podReconciler, "r.synch(")), "next:")
	undo()
	undo = p.Edit(t, "config/manager/manager.yaml", "replicas: 1", "replicas: [1")
	p.MustFail(t, 1, "up").Contains(t, "manager.yaml", "next:")
	undo()
	p.MustFail(t, 1, "up", "--cluster", "local").Contains(t, "has a kind cluster", "ctrldev down")
	if after := p.container(t); after != before {
		t.Errorf("a refused up replaced the container %s with %s", before, after)
	}

	p.MustFail(t, 1, "up", "--env", "CRASH=1").Contains(t, "asked to crash", "next:")
	// The crashed manager's webhooks must not block this, once the API server has seen them go.
	harness.Eventually(t, func() error { return p.tryTouch(t) })
}

func (p *podProject) world(t *testing.T) {
	gateway := p.Exec(t, "docker", "network", "inspect", "kind", "--format", `{{range .IPAM.Config}}{{.Gateway}} {{end}}`).Stdout
	host := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "reached") }))
	for address := range strings.FieldsSeq(gateway) {
		// Docker Desktop has no such address on the host, and passes connections on to loopback.
		if listener, err := net.Listen("tcp4", address+":0"); err == nil {
			harness.Must(t, host.Listener.Close())
			host.Listener = listener
		}
	}
	host.Start()
	defer host.Close()

	const text = `a "b" $(HOME) $$ c: d`
	service := fmt.Sprintf("http://host.ctrldev.internal:%d", host.Listener.Addr().(*net.TCPAddr).Port)
	p.Run(t, "up", "--env", "VIEWER_IMAGE="+p.images.MDBook, "--env", "TEXT="+text, "--env", "HOST_SERVICE="+service, "--", text)
	p.Run(t, "logs", "--raw").Contains(t, "zones=true roots=true user=nonroot tmp=true", fmt.Sprintf("text=%q last=%[1]q", text), "host=reached")
	p.MustFail(t, 1, "kubectl", "scale", "markdownview", "sample", "--replicas=1000").Contains(t, "must be from 1 to 5")
}

func (p *podProject) lostRecords(t *testing.T) {
	p.Run(t, "kubectl", "create", "configmap", "kept")
	for _, name := range []string{"project.json", "kind/cluster.json", "kubeconfig", "forward.json", "forward.pid"} {
		harness.Must(t, os.Truncate(state.HomeAt(p.Home).Project(p.Dir).Path(name), 0))
	}
	p.Run(t, "up").Contains(t, "rebuilt", "http://127.0.0.1:")
	p.Run(t, "kubectl", "delete", "configmap", "kept")
}

func (p *podProject) otherImages(t *testing.T) {
	p.Run(t, "up", "--base-image", p.images.Base)
	p.Run(t, "logs", "--raw").Contains(t, "world: zones=false")

	// The sample's own Dockerfile needs a Go image from a registry.
	p.With("CGO_ENABLED=0", "GOOS=linux").Exec(t, "go", "build", "-ldflags=-s -w", "-o", "bin/context/manager", "./cmd")
	p.Write(t, "bin/context/extra", "from-skaffold")
	p.Write(t, "bin/context/Dockerfile", "FROM scratch\nCOPY bin/context/manager bin/context/extra /\nUSER 65532\n")
	p.Write(t, ".dockerignore", "")
	defer p.Exec(t, "git", "checkout", ".")
	p.Edit(t, "skaffold.yaml", "dockerfile: Dockerfile", "dockerfile: bin/context/Dockerfile")
	p.Edit(t, "skaffold.yaml", "image: controller", "image: ctrldev-e2e-controller")
	defer p.Exec(t, "sh", "-c", `for ref in $(docker images --format '{{.Repository}}:{{.Tag}}' ctrldev-e2e-controller); do docker rmi "$ref"; done`)
	p.Run(t, "up", "--skaffold-build")
	p.Run(t, "logs", "--raw").Contains(t, "extra=from-skaffold")

	p.Write(t, "bin/context/extra", "from-dockerfile")
	// This engine is pruned once, between the image's build and its use.
	pruning := filepath.Join(t.TempDir(), "docker")
	p.Write(t, pruning, fmt.Sprintf(`#!/bin/sh
'%[1]s/docker' "$@" || exit
if [ "$1" = tag ] && [ ! -e "$0.pruned" ]; then : >"$0.pruned"; '%[1]s/docker' rmi "$3" >/dev/null; fi
`, p.Bin))
	p.With("PATH="+filepath.Dir(pruning)+":"+p.Bin).Run(t, "up", "--dockerfile", "bin/context/Dockerfile")
	p.Run(t, "logs", "--raw").Contains(t, "extra=from-dockerfile")
}

func (p *podProject) down(t *testing.T) {
	var status struct{ Cluster struct{ Name, State string } }
	p.JSON(t, &status, "status")
	name := status.Cluster.Name
	p.Run(t, "down")
	p.Exec(t, "docker", "ps", "--all").Lacks(t, name)
	p.Exec(t, "docker", "images").Lacks(t, name)
	if p.JSON(t, &status, "status"); status.Cluster.State != "absent" {
		t.Errorf("the cluster is %s", status.Cluster.State)
	}
	p.Exec(t, "sh", "-c", `test ! -e "$HOME/.skaffold"`)
}

// pod returns the manager's only pod, once its container runs.
func (p *podProject) pod(t *testing.T) (found corev1.Pod) {
	t.Helper()
	harness.Eventually(t, func() error {
		pods, err := p.cluster.Core.CoreV1().Pods(podNamespace).List(t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		if len(pods.Items) != 1 {
			return fmt.Errorf("there are %d pods", len(pods.Items))
		}
		if found = pods.Items[0]; len(found.Status.ContainerStatuses) == 0 || found.Status.ContainerStatuses[0].State.Running == nil {
			return fmt.Errorf("the pod is %s", found.Status.Phase)
		}
		return nil
	})
	return found
}

func (p *podProject) container(t *testing.T) string {
	t.Helper()
	return p.pod(t).Status.ContainerStatuses[0].ContainerID
}

// touch changes the sample, which takes its webhooks and causes a reconcile.
func (p *podProject) touch(t *testing.T) {
	t.Helper()
	harness.Must(t, p.tryTouch(t))
}

func (p *podProject) tryTouch(t *testing.T) error {
	p.edits++
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"touched":"%d"}}}`, p.edits)
	_, err := p.cluster.Views().Patch(t.Context(), "sample", types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// logAs edits the reconciler so that each pass logs message.
func (p *podProject) logAs(t *testing.T, message string) {
	t.Helper()
	before, rest, _ := strings.Cut(p.Read(t, podReconciler), `log.Info("`)
	_, after, _ := strings.Cut(rest, `"`)
	p.Write(t, podReconciler, before+`log.Info("`+message+`"`+after)
	p.logged = message
}
