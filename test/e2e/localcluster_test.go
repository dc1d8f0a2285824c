package e2e_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

var (
	localProcesses = []string{"supervisor", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kwok"}
	localUpArgs    = []string{"up", "--cluster=local", "--run=none", "--no-generate", "--no-samples"}
)

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

func upWithoutManager(t *testing.T, p *harness.Project, args ...string) harness.Result {
	t.Helper()
	return p.Run(t, append(localUpArgs, args...)...)
}

func localDir(p *harness.Project) string { return state.HomeAt(p.Home).Project(p.Dir).Path("local") }

// localProcess waits until the named process of p's cluster runs.
func localProcess(t *testing.T, p *harness.Project, name string) (id proc.ID) {
	t.Helper()
	harness.Eventually(t, func() error {
		var running bool
		if id, running = proc.Daemon(filepath.Join(localDir(p), name)).Running(); !running {
			return fmt.Errorf("%s does not run", name)
		}
		return nil
	})
	return id
}

func allLocalProcesses(t *testing.T, p *harness.Project) (ids []proc.ID) {
	t.Helper()
	for _, name := range localProcesses {
		ids = append(ids, localProcess(t, p, name))
	}
	return ids
}

func killAndWait(t *testing.T, ids ...proc.ID) {
	t.Helper()
	for _, id := range ids {
		if id.Alive() {
			_ = syscall.Kill(id.PID, syscall.SIGKILL) // It may have gone with its parent.
		}
	}
	harness.Eventually(t, func() error { return allEnded(ids...) })
}

func allEnded(ids ...proc.ID) error {
	for _, id := range ids {
		if id.Alive() {
			return fmt.Errorf("process %d still runs", id.PID)
		}
	}
	return nil
}

func noLocalProcess(t *testing.T, p *harness.Project) {
	t.Helper()
	for _, name := range localProcesses {
		if id, running := proc.Daemon(filepath.Join(localDir(p), name)).Running(); running {
			t.Errorf("%s is left, as process %d", name, id.PID)
		}
	}
}

func wantLocalState(t *testing.T, p *harness.Project, want string) {
	t.Helper()
	var status struct{ Cluster struct{ State string } }
	if p.JSON(t, &status, "status"); status.Cluster.State != want {
		t.Errorf("the cluster is %s, want %s", status.Cluster.State, want)
	}
}

func runDeployment(t *testing.T, p *harness.Project, name string) {
	t.Helper()
	p.Run(t, "kubectl", "create", "deployment", name, "--image=example.com/none", "--replicas=2")
	p.Run(t, "kubectl", "wait", "deployment/"+name, "--for=condition=Available", "--timeout=2m")
}

// wrapAPIServer returns assets whose kube-apiserver first runs a shell script.
func wrapAPIServer(t *testing.T, p *harness.Project, script string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"etcd", "kube-controller-manager", "kube-scheduler", "kube-apiserver"} {
		harness.Must(t, os.Symlink(filepath.Join(harness.Assets(t), name), filepath.Join(dir, name)))
	}
	path := filepath.Join(dir, "kube-apiserver")
	harness.Must(t, os.Rename(path, path+".real"))
	p.Write(t, path, "#!/bin/sh\nif [ \"$1\" != --version ]; then\n"+script+"\nfi\nexec \"$0.real\" \"$@\"\n")
	return dir
}

func TestLocalCluster(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Sample(t)
	p.Setenv("KUBEBUILDER_ASSETS", harness.Assets(t))
	// What the user has set for other purposes must not reach the servers.
	p.Setenv("ETCD_NAME", "other")
	p.Write(t, filepath.Join(p.UserHome, ".kwok", "kwok.yaml"), "not: [yaml")
	upWithoutManager(t, p)
	cluster := p.Cluster(t)
	configMaps := cluster.Core.CoreV1().ConfigMaps(metav1.NamespaceDefault)
	_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kept"}}, metav1.CreateOptions{})
	harness.Must(t, err)

	t.Run("a second up changes nothing", func(t *testing.T) {
		before := allLocalProcesses(t, p)
		upWithoutManager(t, p)
		for i, id := range before {
			if !id.Alive() {
				t.Errorf("%s was restarted", localProcesses[i])
			}
		}
		p.Run(t, "status").Contains(t, "simulated")
	})

	t.Run("garbage of a new kind is collected", func(t *testing.T) {
		p.Write(t, "widgets.yaml", widgetCRD)
		p.Write(t, "ctrldev.yaml", "manifests: [widgets.yaml]\n")
		collector := localProcess(t, p, "kube-controller-manager")
		upWithoutManager(t, p)
		if collector.Alive() {
			t.Error("the collector was left to find the kind by itself, which takes up to 30 seconds")
		}
		widgets := cluster.Dynamic.Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}).Namespace(metav1.NamespaceDefault)
		owner := &unstructured.Unstructured{}
		owner.SetAPIVersion("example.com/v1")
		owner.SetKind("Widget")
		owner.SetName("owner")
		owner, err := widgets.Create(t.Context(), owner, metav1.CreateOptions{})
		harness.Must(t, err)
		_, err = configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Name: "child", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())},
		}}, metav1.CreateOptions{})
		harness.Must(t, err)
		harness.Must(t, widgets.Delete(t.Context(), "owner", metav1.DeleteOptions{}))
		harness.Eventually(t, func() error {
			if _, err := configMaps.Get(t.Context(), "child", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
				return fmt.Errorf("the child is still there (%w)", err)
			}
			return nil
		})
	})

	t.Run("tokens work under RBAC and are audited", func(t *testing.T) {
		p.Run(t, "kubectl", "create", "serviceaccount", "reader")
		token, err := cluster.Core.CoreV1().ServiceAccounts(metav1.NamespaceDefault).CreateToken(t.Context(), "reader", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
		harness.Must(t, err)
		config := rest.AnonymousClientConfig(cluster.Config)
		config.BearerToken = token.Status.Token
		const user = "system:serviceaccount:default:reader"
		_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{})
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), user) {
			t.Errorf("listing Secrets without a role: %v", err)
		}
		harness.Eventually(t, func() error {
			if audit := p.Read(t, filepath.Join(localDir(p), "audit.log")); !strings.Contains(audit, user) || strings.Contains(audit, token.Status.Token) {
				return fmt.Errorf("the audit log must name %s, and not its token", user)
			}
			return nil
		})
	})

	t.Run("workloads run and go with their namespace", func(t *testing.T) {
		p.Run(t, "kubectl", "create", "namespace", "work")
		p.Run(t, "kubectl", "-n", "work", "create", "deployment", "web", "--image=example.com/none")
		p.Run(t, "kubectl", "-n", "work", "create", "job", "once", "--image=example.com/none")
		p.Run(t, "kubectl", "-n", "work", "wait", "deployment/web", "--for=condition=Available", "--timeout=2m")
		p.Run(t, "kubectl", "-n", "work", "wait", "job/once", "--for=condition=Complete", "--timeout=2m")
		p.Run(t, "kubectl", "delete", "namespace", "work", "--timeout=2m")
	})

	t.Run("etcd is private", func(t *testing.T) {
		if info, err := os.Stat(localDir(p)); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("the directory of etcd's sockets is %v (%v)", info, err)
		}
		args := p.Exec(t, "ps", "-ww", "-o", "args=", "-p", fmt.Sprint(localProcess(t, p, "etcd").PID))
		args.Contains(t, "--listen-client-urls=unix:", "--listen-peer-urls=unix:").Lacks(t, "http")
	})

	t.Run("killed servers come back", func(t *testing.T) {
		killAndWait(t, allLocalProcesses(t, p)[1:]...)
		allLocalProcesses(t, p)
		runDeployment(t, p, "after-restart")
		wantLocalState(t, p, "ready")
	})

	t.Run("objects survive a kill of everything", func(t *testing.T) {
		killAndWait(t, allLocalProcesses(t, p)...)
		wantLocalState(t, p, "stopped")
		upWithoutManager(t, p).Contains(t, "resumed")
		// This client is from before, so the port and the certificates are the same.
		harness.Eventually(t, func() error {
			_, err := configMaps.Get(t.Context(), "kept", metav1.GetOptions{})
			return err
		})
	})

	t.Run("a killed supervisor and a port that is taken meanwhile", func(t *testing.T) {
		old := allLocalProcesses(t, p)
		killAndWait(t, localProcess(t, p, "supervisor"), localProcess(t, p, "kube-apiserver"))
		// If this fails, something else has the port, which serves as well.
		if squatter, err := net.Listen("tcp", strings.TrimPrefix(cluster.Config.Host, "https://")); err == nil {
			defer func() { _ = squatter.Close() }()
		}
		upWithoutManager(t, p)
		harness.Must(t, allEnded(old...))
		p.Run(t, "kubectl", "get", "configmap", "kept")
	})

	t.Run("a second project beside it", func(t *testing.T) { testTroubledStarts(t, p) })

	t.Run("down", func(t *testing.T) {
		p.Run(t, "kubectl", "patch", "configmap", "kept", `--patch={"metadata":{"finalizers":["example.com/never"]}}`)
		ids := allLocalProcesses(t, p)
		// Not even a server that has frozen may hold it up.
		harness.Must(t, syscall.Kill(localProcess(t, p, "kube-apiserver").PID, syscall.SIGSTOP))
		p.Run(t, "down")
		harness.Must(t, allEnded(ids...))
		if p.Exists(localDir(p)) {
			t.Error("the cluster's files are left")
		}
		wantLocalState(t, p, "absent")
	})
}

// testTroubledStarts creates a cluster beside that of first, at the third attempt.
func testTroubledStarts(t *testing.T, first *harness.Project) {
	p := first.In(t.TempDir())
	var err error
	p.Dir, err = filepath.EvalSymlinks(p.Dir)
	harness.Must(t, err)
	p.Run(t, "init", "--module=example.com/second")
	defer p.Run(t, "down")

	exits := wrapAPIServer(t, p, "echo 'unknown flag: --example' >&2; exit 3")
	p.MustFail(t, 1, append(localUpArgs, "--assets", exits)...).Contains(t, "kube-apiserver ended", "unknown flag: --example", "next:")
	noLocalProcess(t, p)

	// This API server holds back its first two starts, so that the test can act at that moment.
	waits := wrapAPIServer(t, p, `if [ ! -e "$0.go" ]; then echo "$@" >"$0.args"; until [ -e "$0.go" ]; do sleep 0.1; done; fi`)
	awaitPort := func() (port string) {
		harness.Eventually(t, func() error {
			args, _ := os.ReadFile(filepath.Join(waits, "kube-apiserver.args"))
			match := regexp.MustCompile(`--secure-port=(\d+) `).FindSubmatch(args)
			if match == nil {
				return errors.New("the API server has not been started")
			}
			port = string(match[1])
			return os.Remove(filepath.Join(waits, "kube-apiserver.args"))
		})
		return port
	}
	up := p.Start(t, append(localUpArgs, "--assets", waits)...)
	awaitPort()
	up.Interrupt(t).Exited(t, 130)
	noLocalProcess(t, p)

	up = p.Start(t, append(localUpArgs, "--assets", waits, "-v")...)
	if squatter, err := net.Listen("tcp", "127.0.0.1:"+awaitPort()); err == nil {
		go func() {
			for conn, err := squatter.Accept(); err == nil; conn, err = squatter.Accept() {
				_ = conn.Close()
			}
		}()
		defer func() { _ = squatter.Close() }()
	}
	p.Write(t, filepath.Join(waits, "kube-apiserver.go"), "")
	up.Wait(t).Exited(t, 0).Contains(t, "was taken")

	p.MustFail(t, 1, "kubectl", "get", "configmap", "kept").Contains(t, "NotFound")
	first.Run(t, "kubectl", "get", "configmap", "kept")
}
