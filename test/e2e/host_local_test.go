package e2e_test

import (
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/test/harness"
)

// hostNeedNamespaces returns the path of unshare, and skips a test unless this system has user namespaces.
func hostNeedNamespaces(t *testing.T) string {
	t.Helper()
	unshare, err := exec.LookPath("unshare")
	if err != nil || proc.Run(proc.Command(t.Context(), unshare, "--map-root-user", "--mount", "true")) != nil {
		harness.Skip(t, "this system has no user namespaces")
	}
	return unshare
}

func (h *hostProject) testWorld(t *testing.T) {
	h.awaitLog(t, "variable DATABASE=postgres://swordfish@127.0.0.1/markdownview-system\n", "variable PASSED=on request\n", "file named: hello\n")
	h.Run(t, "logs", "--raw").Lacks(t, "stays-outside", "variable HOME="+h.UserHome+"\n", "variable CTRLDEV_")

	h.awaitLog(t, "file fixed: hello\n", "file subPath: hello\n", "file namespace: markdownview-system\n")
	_, err := h.cluster.Core.CoreV1().ConfigMaps(harness.SampleNamespace).Patch(t.Context(), "markdownview-world",
		types.MergePatchType, []byte(`{"data":{"greeting":"changed"}}`), metav1.PatchOptions{})
	harness.Must(t, err)
	h.awaitLog(t, "file named: changed\n", "file fixed: changed\n")
	h.Run(t, "logs", "--raw").Lacks(t, "file subPath: changed")
}

func (h *hostProject) testAsAdmin(t *testing.T) {
	restore := h.forbidDeployments(t)
	h.Run(t, "up", "--as-admin")
	h.awaitViewer(t, h.createView(t))

	restore()
	h.Run(t, "up")
	if _, err := h.cluster.Core.RbacV1().ClusterRoleBindings().Get(t.Context(), "ctrldev-admin", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the administrator's rights outlive --as-admin (%v)", err)
	}
}

func (h *hostProject) testRecovery(t *testing.T) {
	first := h.process(t)
	h.Run(t, "up")
	if !first.Alive() {
		t.Fatal("`up` with nothing changed restarted the manager")
	}

	harness.Must(t, syscall.Kill(first.PID, syscall.SIGKILL))
	harness.Eventually(t, func() error {
		if status := hostStatus(t, h.Project); status.State != manager.Ready || status.Restarts != 1 {
			return fmt.Errorf("after it was killed, the manager is %+v", status)
		}
		return nil
	})

	second := h.process(t)
	supervisor, err := strconv.Atoi(strings.TrimSpace(h.Exec(t, "ps", "-o", "ppid=", "-p", strconv.Itoa(second.PID)).Stdout))
	harness.Must(t, err)
	harness.Must(t, syscall.Kill(supervisor, syscall.SIGKILL))
	h.Run(t, "up")
	if second.Alive() {
		t.Error("the manager of the killed supervisor still runs")
	}
	h.awaitViewer(t, h.createView(t))
}

func (h *hostProject) testEditLoop(t *testing.T) {
	const line = `log.Info("Reconciled",`
	original := h.Read(t, harness.SampleController)
	save := func(replacement string) {
		h.Write(t, harness.SampleController, strings.Replace(original, line, replacement, 1))
	}
	dev := h.Start(t, "dev")
	dev.WaitFor(t, "Reconciled")

	save(`log.Info("Second version",`)
	dev.WaitForBoth(t, "compiled, restarted", "Second version")
	second := h.process(t)

	save(`log.Info(undeclared,`)
	dev.WaitFor(t, fmt.Sprintf("markdownview_controller.go:%d", h.Line(t, harness.SampleController, "undeclared")))
	if !second.Alive() {
		t.Error("a compile error ended the old manager")
	}

	// controller-runtime recovers a panic in Reconcile itself.
	save(`go func() { panic("third " + "version") }(); ` + line)
	dev.WaitForBoth(t, "panic: third version", "exit status 2")
	if status := hostStatus(t, h.Project); status.State != manager.Failing {
		t.Errorf("after its panic, the manager is %+v", status)
	}

	save(`log.Info("Fourth version",`)
	dev.WaitForBoth(t, "compiled, restarted", "Fourth version")
	for _, text := range []string{"panic: third version", "exit status 2"} {
		if count := strings.Count(dev.Output(), text); count != 1 {
			t.Errorf("%q is shown %d times:\n%s", text, count, dev.Output())
		}
	}

	last := h.process(t)
	dev.Interrupt(t)
	if !last.Alive() {
		t.Error("leaving `dev` ended the manager")
	}
}

// runWithoutNamespaces runs ctrldev as on a system that forbids them.
func (h *hostProject) runWithoutNamespaces(t *testing.T, args ...string) {
	t.Helper()
	// The limit belongs to the new namespace, and binds only what runs in it.
	wrapper := []string{"--map-root-user", "sh", "-ec", `echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"`, "sh", harness.Binary(t), "-v"}
	h.Exec(t, hostNeedNamespaces(t), append(wrapper, args...)...).Contains(t, "fixed paths cannot be mounted").Lacks(t, "--leader-elect=false")
}

func (h *hostProject) testWithoutNamespaces(t *testing.T) {
	h.runWithoutNamespaces(t, "up", "--env", "RESTART=1")
	h.awaitLog(t, "file named: hello\n", "file fixed: hello\n", "file subPath: hello\n", "file namespace: markdownview-system\n")
	h.awaitViewer(t, h.createView(t))
}

func (h *hostProject) testTakenPorts(t *testing.T) {
	taken, args := map[string]int{}, []string{"up", "--"}
	for name, flag := range map[string]string{"metrics": "metrics", "health": "health-probe", "webhook": "webhook"} {
		taken[name] = hostSquat(t)
		args = append(args, fmt.Sprintf("--%s-bind-address=:%d", flag, taken[name]))
	}
	h.Run(t, args...)
	h.testAdmission(t)
	ports := hostStatus(t, h.Project).Ports
	for name, port := range taken {
		if ports[name] == port || ports[name] == 0 {
			t.Errorf("the %s port %d is taken, and the manager has %v", name, port, ports)
		}
	}
	harness.AwaitPage(t, fmt.Sprintf("http://127.0.0.1:%d/readyz", ports["health"]), "ok")
}

// hostSquat takes a port.
func hostSquat(t *testing.T) (port int) {
	t.Helper()
	squatter, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { _ = squatter.Close() })
	return squatter.Addr().(*net.TCPAddr).Port
}

func TestHostManagerMadeOnlyForAPod(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Fixture(t, "testdata/host/stubborn")
	p.Setenv("CTRLDEV_CLUSTER", "local")
	// The system could give a port of its own choice to another program, once the squatter has left.
	const port = "19443"
	squatter, err := net.Listen("tcp", "127.0.0.1:"+port)
	harness.Must(t, err)
	t.Cleanup(func() { _ = squatter.Close() })
	p.Edit(t, "main.go", "9443", port)
	p.Edit(t, "config/default/objects.yaml", "9443", port)

	p.MustFail(t, 1, "up").Contains(t, "port "+port+" is not free", "give the manager a flag")
	harness.Must(t, squatter.Close())
	p.Write(t, "ctrldev.yaml", `hooks:
  before-up: echo before-up >>hooks.log
  before-samples: test -s "$KUBECONFIG" && echo before-samples >>hooks.log
  after-down: echo after-down >>hooks.log
`)
	p.Run(t, "up")
	if got := p.Read(t, "hooks.log"); got != "before-up\nbefore-samples\n" {
		t.Errorf("the hooks of up wrote %q", got)
	}
	h := &hostProject{p, p.Cluster(t)}
	h.awaitLog(t, "leading")
	h.awaitWorkload(t, "stubborn", "stubborn")

	create := func() error {
		guarded := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "guarded-", Labels: map[string]string{"guarded": "true"}}}
		_, err := h.cluster.Core.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(t.Context(), guarded, metav1.CreateOptions{})
		return err
	}
	if err := create(); err == nil || !strings.Contains(err.Error(), "says no") {
		t.Errorf("got %v, want the webhook's refusal", err)
	}

	process := h.process(t)
	p.Run(t, "up", "--run", "none")
	if process.Alive() {
		t.Error("the manager still runs")
	}
	harness.Eventually(t, create)

	p.Write(t, "hooks.log", "")
	p.Run(t, "down")
	if got := p.Read(t, "hooks.log"); got != "after-down\n" {
		t.Errorf("the hooks of down wrote %q", got)
	}
}
