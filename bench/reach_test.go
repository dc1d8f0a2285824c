//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/workspace"
	"github.com/ctrldev/ctrldev/test/harness"
)

const (
	largeMiB = 64
	// shelf is an mdBook that serves a directory of the node.
	shelf = `apiVersion: v1
kind: Pod
metadata: {name: shelf, labels: {app: shelf}}
spec:
  containers:
    - name: mdbook
      image: %s
      command: [mdbook, serve, /book, --dest-dir=/tmp/book, --hostname=0.0.0.0, --port=3000]
      readinessProbe: {httpGet: {path: /small, port: 3000}, periodSeconds: 1}
      volumeMounts: [{name: source, mountPath: /book/src}, {name: tmp, mountPath: /tmp}]
  volumes: [{name: tmp, emptyDir: {}}, {name: source, hostPath: {path: /var/shelf}}]
---
apiVersion: v1
kind: Service
metadata: {name: shelf}
spec: {selector: {app: shelf}, ports: [{port: 80, targetPort: 3000}]}
`
)

// TestReach has a manager on the host fetch from a pod on kind, by the Service's name and through `kubectl port-forward` in turn.
func TestReach(t *testing.T) {
	p := harness.Fixture(t, "../test/e2e/testdata/reach")
	images := p.UseKind(t)
	p.Setenv("CTRLDEV_IMAGES", images.MDBook)
	p.Run(t, "up", "--run", "host", "--ready")
	nodes, err := p.Cluster(t).Core.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	harness.Must(t, err)
	p.Exec(t, "docker", "exec", nodes.Items[0].Name, "sh", "-ec",
		fmt.Sprintf("mkdir /var/shelf; cd /var/shelf; echo '# Shelf' | tee SUMMARY.md >small; head -c %dM /dev/urandom >large", largeMiB))
	p.Write(t, "shelf.txt", fmt.Sprintf(shelf, images.MDBook))
	p.Run(t, "kubectl", "apply", "-f", "shelf.txt")
	p.Run(t, "kubectl", "wait", "--for=condition=Ready", "--timeout=2m", "pod/shelf")
	forwarded := "http://" + p.Start(t, "kubectl", "port-forward", "service/shelf", ":80").WaitForMatch(t, `(127\.0\.0\.1:\d+) `)[1]
	var status workspace.Status
	p.JSON(t, &status, "status")

	fetch := func(target string, size int) (took time.Duration) {
		response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/fetch?url=%s", status.Manager.Ports["api"], url.QueryEscape(target)))
		harness.Must(t, err)
		defer func() { _ = response.Body.Close() }()
		answer, err := io.ReadAll(response.Body)
		harness.Must(t, err)
		var got int
		if _, err := fmt.Sscanf(string(answer), "fetched %d bytes in %d ns", &got, &took); err != nil || got != size {
			t.Fatalf("%s: %s", target, answer)
		}
		return took
	}
	compare := func(file string, size, rounds int) (own, beside []time.Duration) {
		for range rounds {
			own = append(own, fetch("http://shelf.default.svc/"+file, size))
			beside = append(beside, fetch(forwarded+"/"+file, size))
		}
		return own, beside
	}

	own, beside := compare("small", len("# Shelf\n"), 51)
	t.Logf("a look-up, a new connection and one request: %v, at worst %v; through kubectl %v (target: at most 50 ms)", median(own), slices.Max(own), median(beside))
	if median(own) > 50*time.Millisecond {
		t.Errorf("a new connection takes %v", median(own))
	}
	own, beside = compare("large", largeMiB<<20, 5)
	t.Logf("throughput: %.0f MiB/s; through kubectl %.0f MiB/s", largeMiB/median(own).Seconds(), largeMiB/median(beside).Seconds())
}
