package e2e_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

// damages are what a crash or a tidy user does to a file.
var damages = []struct {
	name  string
	apply func(path string) error
}{
	{"emptied", func(path string) error { return os.Truncate(path, 0) }},
	{"cut short", func(path string) error { return os.Truncate(path, 25) }},
	{"garbage", func(path string) error { return os.WriteFile(path, []byte("\x00\xff{not: what was here\n"), 0o600) }},
	{"missing", os.Remove},
}

// widgetProject is an operator with a finalizer and one sample, on the local cluster.
func widgetProject(t *testing.T) *harness.Project {
	t.Helper()
	p := checkFixture(t)
	p.Write(t, "samples/widgets.yaml", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: sound}, spec: {size: 2}}\n")
	p.Setenv("CTRLDEV_CLUSTER", "local")
	p.Setenv("KUBEBUILDER_ASSETS", harness.Assets(t))
	return p
}

// wantReconciled shows that the manager works, by resizing a Widget.
func wantReconciled(t *testing.T, p *harness.Project, widget string, size int) {
	t.Helper()
	p.Run(t, "kubectl", "patch", "widget", widget, "--type=merge", fmt.Sprintf(`--patch={"spec":{"size":%d}}`, size))
	p.Run(t, "kubectl", "wait", "widget/"+widget, fmt.Sprintf("--for=jsonpath={.status.size}=%d", size), "--timeout=2m")
}

// stateFiles returns the files that ctrldev keeps for p, but for programs and for etcd's, which are the objects themselves.
func stateFiles(t *testing.T, p *harness.Project) (paths []string) {
	t.Helper()
	harness.Must(t, filepath.WalkDir(state.HomeAt(p.Home).Project(p.Dir).Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // A running process has removed it.
		}
		if entry.IsDir() && (entry.Name() == "etcd" || entry.Name() == "kubectl-cache") {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 == 0 {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

// unlessGone allows for a file that a running process had only for a moment, as a lock.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// processesOf finds those that name p's state in an argument, whatever the records say.
func processesOf(p *harness.Project) []proc.ID {
	return proc.FindFunc(func(args []string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, state.HomeAt(p.Home).State+"/") })
	})
}

func wantNothingLeft(t *testing.T, p *harness.Project) {
	t.Helper()
	harness.Eventually(t, func() error { return allEnded(processesOf(p)...) })
	harness.Must(t, filepath.WalkDir(state.HomeAt(p.Home).State, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("%s is left", path)
		}
		return err
	}))
	if sockets := state.SocketDirName(state.HomeAt(p.Home).Project(p.Dir).Dir); p.Exists(sockets) {
		t.Errorf("%s is left", sockets)
	}
}

func TestNothingIsLost(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := widgetProject(t)
	files := state.HomeAt(p.Home).Project(p.Dir)
	p.Run(t, "up")
	p.Run(t, "kubectl", "create", "configmap", "kept")

	t.Run("every state file is damaged", func(t *testing.T) {
		for i, path := range stateFiles(t, p) {
			harness.Must(t, unlessGone(damages[i%len(damages)].apply(path)))
		}
		p.Run(t, "status").Contains(t, "unhealthy", "keeps the objects")
		p.Run(t, "doctor").Contains(t, "missing or damaged", "has lost its record")
		old := processesOf(p)
		p.Run(t, "up").Contains(t, "rebuilt", "resumed")
		harness.Must(t, allEnded(old...))
		p.Run(t, "kubectl", "get", "configmap", "kept")
		wantReconciled(t, p, "sound", 3)
		p.Run(t, "doctor").Lacks(t, "damaged", "has lost its record")
	})

	t.Run("a running manager's credentials are damaged", func(t *testing.T) {
		for _, name := range []string{"credentials/token", "root/var/run/secrets/kubernetes.io/serviceaccount/token"} {
			path := files.Path("host", name)
			harness.Must(t, os.WriteFile(path, []byte("garbage"), 0o600))
			p.Run(t, "up").Contains(t, "The manager is ready")
			if p.Read(t, path) == "garbage" {
				t.Errorf("%s stays damaged", name)
			}
		}
		p.Run(t, "up").Lacks(t, "The manager is ready")
	})

	t.Run("the controller manager's log is lost", func(t *testing.T) {
		harness.Must(t, os.Truncate(files.Path("local", "kube-controller-manager.log"), 0))
		p.Run(t, "up")
	})

	t.Run("another repository's file does not reach this cluster", func(t *testing.T) {
		other := p.In(t.TempDir())
		other.Write(t, "go.mod", "module example.com/other\n")
		other.Write(t, "ctrldev.yaml", "all: true\n")
		other.Run(t, "down").Contains(t, "`all` in ctrldev.yaml is ignored")
		wantLocalState(t, p, "ready")
	})

	t.Run("reset deletes nothing if an input cannot be read", func(t *testing.T) {
		p.Write(t, "samples/broken.yaml", "kind: [")
		p.MustFail(t, 1, "reset").Contains(t, "nothing was deleted", "broken.yaml")
		harness.Must(t, os.Remove(p.Path("samples/broken.yaml")))
		harness.Must(t, syscall.Mkfifo(p.Path("samples/pipe.yaml"), 0o600))
		p.MustFail(t, 1, "reset").Contains(t, "nothing was deleted", "pipe.yaml")
		harness.Must(t, os.Remove(p.Path("samples/pipe.yaml")))
		inventory := p.Read(t, files.Path("inventory.json"))
		p.Write(t, files.Path("inventory.json"), "")
		p.MustFail(t, 1, "reset").Contains(t, "nothing was deleted", "ctrldev up")
		p.Write(t, files.Path("inventory.json"), inventory)
		p.Run(t, "kubectl", "get", "widget", "sound", "-o", "jsonpath={.spec.size}").Contains(t, "3")
	})

	t.Run("reset names what it strips and what it leaves", func(t *testing.T) {
		p.Write(t, "more.yaml", `{apiVersion: example.com/v1, kind: Widget, metadata: {name: stuck-finalizer, finalizers: [example.com/outside]}, spec: {size: 1}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`)
		p.Run(t, "kubectl", "create", "-f", "more.yaml")
		p.Run(t, "reset").Contains(t, "Widget default/stuck-finalizer: example.com/outside", "default/data")
	})

	t.Run("a webhook of a simulated workload", func(t *testing.T) {
		p.Write(t, "deploy/second.yaml", simulatedWebhook)
		p.MustFail(t, 1, "up", "--deployment=widgets").Contains(t, "guard.example.com is served by Deployment widgets/guard", "--cluster kind").Lacks(t, "ctrldev logs")
	})

	t.Run("one record that cannot be read holds up no other project", func(t *testing.T) {
		home := state.HomeAt(p.Home)
		later := home.Project("/a-later-release")
		p.Write(t, later.Path("project.json"), `{"version": 99}`)
		p.Write(t, home.Project("/killed").Dir+".lock", "`ctrldev up` (process 7)")
		for _, path := range stateFiles(t, p) {
			harness.Must(t, unlessGone(os.Truncate(path, 0)))
		}
		running := processesOf(p)
		p.MustFail(t, 1, "down", "--all").Contains(t, "Removed the cluster of project "+files.Name, "upgrade ctrldev")
		harness.Must(t, allEnded(running...))
		harness.Must(t, later.Remove())
		wantNothingLeft(t, p)
	})
}

const simulatedWebhook = `apiVersion: apps/v1
kind: Deployment
metadata: {name: guard, namespace: widgets}
spec:
  selector: {matchLabels: {app: guard}}
  template:
    metadata: {labels: {app: guard}}
    spec: {containers: [{name: guard, image: registry.invalid/guard:v1}]}
---
apiVersion: v1
kind: Service
metadata: {name: guard, namespace: widgets}
spec: {selector: {app: guard}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
- {name: guard.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: guard, namespace: widgets}}}
`

func TestFullDiskIsNamed(t *testing.T) {
	harness.Others.Enter(t)
	p := widgetProject(t)
	assets := wrapAPIServer(t, p, ":")
	harness.Must(t, os.Remove(filepath.Join(assets, "etcd")))
	p.Write(t, filepath.Join(assets, "etcd"), `#!/bin/sh
echo '{"level":"panic","msg":"failed to create WAL","error":"no space left on device"}'
for frame in 1 2 3 4 5 6 7 8 9 10 11 12; do echo "go.etcd.io/etcd/server/v3.frame$frame()"; done
exit 2
`)
	p.MustFail(t, 1, append(localUpArgs, "--assets", assets)...).Contains(t, "no space left", localDir(p), "CTRLDEV_HOME").Lacks(t, "frame")
}
