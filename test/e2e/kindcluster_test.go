package e2e_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/workspace"
	"github.com/ctrldev/ctrldev/test/harness"
)

// The patch sets the API server's flags and volumes, as ctrldev does.
const kindUserConfig = `kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
- labels: {tier: mine}
  kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    apiServer:
      extraArgs: {event-ttl: 7h}
      extraVolumes: [{name: mine, hostPath: /kind, mountPath: /mine}]
`

const kindBook = `apiVersion: v1
kind: Secret
metadata: {name: book}
stringData: {key: value-of-a-secret}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: book}
data: {SUMMARY.md: "- [One](one.md)", one.md: Served from kind}
---
apiVersion: v1
kind: Service
metadata: {name: book}
spec: {selector: {app: book}, ports: [{port: 80, targetPort: web}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: book}
spec:
  selector: {matchLabels: {app: book}}
  template:
    metadata: {labels: {app: book}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: src, configMap: {name: book}}]
      containers:
      - name: mdbook
        image: %q
        imagePullPolicy: Never
        command: [mdbook, serve, --hostname, 0.0.0.0]
        workingDir: /book
        env: [{name: PIN, value: value-of-a-variable}]
        ports: [{name: web, containerPort: 3000}]
        volumeMounts: [{name: src, mountPath: /book/src}]
`

// TestKindCluster follows one cluster through its life. Each step builds on those before it.
func TestKindCluster(t *testing.T) {
	harness.Kind.Enter(t)
	p := harness.Sample(t)
	images := p.UseKind(t)
	p.Write(t, "kind.yaml", kindUserConfig)
	p.Write(t, "book.yaml", fmt.Sprintf(kindBook, images.MDBook))
	p.Write(t, "ctrldev.yaml", "version: 1\nrun: none\nno-generate: true\nkind-config: kind.yaml\nforward: [svc/book:80, svc/book:81]\n")
	files := state.HomeAt(p.Home).Project(p.Dir)
	node := files.Name + "-control-plane"

	nodes := func(t *testing.T, flags ...string) string {
		return p.Exec(t, "docker", append([]string{"ps", "--quiet", "--filter", "label=" + kindcluster.NameLabel + "=" + files.Name}, flags...)...).Stdout
	}
	startCreating := func(t *testing.T) *harness.Process {
		up := p.Start(t, "up")
		harness.Eventually(t, func() error {
			if nodes(t) == "" {
				return errors.New("no node runs after: " + up.Output())
			}
			return nil
		})
		return up
	}
	wantState := func(t *testing.T, want cluster.State) (status workspace.Status) {
		t.Helper()
		if p.JSON(t, &status, "status"); status.Cluster.State != want {
			t.Fatalf("the cluster is %+v, want %s", status.Cluster, want)
		}
		return status
	}
	step := func(name string, run func(t *testing.T)) {
		if !t.Run(name, run) {
			t.FailNow()
		}
	}
	var page string

	step("Ctrl-C during creation leaves no node", func(t *testing.T) {
		startCreating(t).Interrupt(t).Exited(t, 130)
		wantState(t, cluster.Absent)
	})
	step("up carries on after kill -9", func(t *testing.T) {
		startCreating(t).Kill(t)
		wantState(t, cluster.Unhealthy)
		// The cluster that this run creates must outlast the compile error.
		undo := p.Edit(t, harness.SampleController, "r.sync(ctx", "r.synch(ctx")
		p.MustFail(t, 1, "up", "--run=host").Contains(t, "cut short", "r.synch undefined", "Created kind cluster")
		undo()
		p.Run(t, "up").Contains(t, "http://127.0.0.1:").Lacks(t, "kind cluster")
		page = wantState(t, cluster.Ready).Forwards[0].URL + "/one.html"
		if info, err := os.Stat(files.Kubeconfig()); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the kubeconfig is not private: %v, %v", info, err)
		}
	})
	step("the user's configuration is merged with ours", func(t *testing.T) {
		p.Run(t, "kubectl", "get", "nodes", "--selector=tier=mine").Contains(t, node)
		p.Exec(t, "docker", "exec", node, "cat", "/etc/kubernetes/manifests/kube-apiserver.yaml").
			Contains(t, "--event-ttl=7h", "mountPath: /mine", "--audit-log-maxsize")
	})
	step("a cluster that differs is explained and kept", func(t *testing.T) {
		before := nodes(t)
		undo := p.Edit(t, "kind.yaml", "7h", "8h")
		p.MustFail(t, 1, "up", "--node-image", "example.com/other").Contains(t, "not example.com/other", "kind.yaml", "ctrldev down")
		undo()
		if p.Run(t, "up").Lacks(t, "kind cluster"); nodes(t) != before {
			t.Error("the node was replaced")
		}
	})
	step("load", func(t *testing.T) {
		p.Run(t, "load", images.MDBook).Contains(t, "Loaded")
		p.Run(t, "load", images.MDBook).Lacks(t, "Loaded")
		p.Exec(t, "docker", "save", "--output", "base.tar", images.Base)
		p.Run(t, "load", "base.tar").Contains(t, "Loaded", images.Base)
		p.MustFail(t, 1, "load", "example.com/absent:1").Contains(t, "docker has no image example.com/absent:1")
		p.MustFail(t, 1, "load", "kind.yaml").Contains(t, "not an image archive")
	})
	step("a forward outlasts its pod", func(t *testing.T) {
		p.Run(t, "kubectl", "apply", "--filename", "book.yaml")
		harness.AwaitPage(t, page, "Served from kind")
		p.Run(t, "kubectl", "delete", "pods", "--selector=app=book")
		harness.AwaitPage(t, page, "Served from kind")
		p.Try(t, "doctor").Contains(t, "service book has no TCP port 81")
	})
	step("the audit log has bodies, but not of Secrets", func(t *testing.T) {
		log := p.Exec(t, "docker", "exec", node, "cat", kindcluster.AuditLog).Stdout
		for text, want := range map[string]bool{
			"Served from kind": true, `"resource":"secrets","namespace":"default"`: true, "value-of-a-secret": false, `"requestURI":"/readyz`: false,
		} {
			if strings.Contains(log, text) != want {
				t.Errorf("that the audit log has %q is %v", text, !want)
			}
		}
	})
	step("export", func(t *testing.T) {
		p.Run(t, "kubectl", "annotate", "configmap/book", "leak=value-of-a-secret")
		p.Run(t, "logs", "--export", "export")
		var all strings.Builder
		harness.Must(t, fs.WalkDir(os.DirFS(p.Dir), "export", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				all.WriteString(path + "\n" + p.Read(t, path))
			}
			return err
		}))
		for text, want := range map[string]bool{
			"export/status.json": true, "export/nodes.log": true, "export/events.txt": true, "/mdbook.log": true,
			"export/objects/secrets.yaml": true, "leak: REDACTED": true,
			"value-of-a-": false, "dmFsdWUtb2YtYS1zZWNyZXQ": false, "PRIVATE KEY": false, "client-key-data": false,
		} {
			if strings.Contains(all.String(), text) != want {
				t.Errorf("that the export has %q is %v", text, !want)
			}
		}
	})
	step("a manager on the host", func(t *testing.T) {
		testHostOnKind(t, p, images)
		p.Run(t, "up")
	})
	step("a stopped node comes back with its objects", func(t *testing.T) {
		p.Exec(t, "docker", "kill", node)
		wantState(t, cluster.Stopped)
		p.MustFail(t, 1, "load", images.MDBook).Contains(t, "is not running", "ctrldev up")
		p.Run(t, "up").Contains(t, "Started kind cluster")
		harness.AwaitPage(t, page, "Served from kind")
	})
	step("down", func(t *testing.T) {
		p.Run(t, "down")
		wantState(t, cluster.Absent)
		if left := nodes(t, "--all"); left != "" || p.Exists(files.Dir) {
			t.Errorf("left behind: the nodes %q, or %s", left, files.Dir)
		}
		if conn, err := net.Dial("tcp", strings.Split(page, "/")[2]); err == nil {
			_ = conn.Close()
			t.Error("the forward still listens")
		}
	})
}
