package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/test/harness"
)

// testOverlayInAPod puts testdata/overlay in the place of the sample, on the same cluster.
func testOverlayInAPod(t *testing.T, sample *podProject) {
	// The new webhook on pods would keep the old manager's from being deleted.
	sample.Run(t, "up", "--run", "none")
	sample.SwitchTo(t, "testdata/overlay")
	p, images := overlayProject{sample.With("CTRLDEV_IMAGES="), sample.cluster}, sample.images
	p.Run(t, "up")
	p.webhooksAnswer(t)

	t.Run("its webhook on pods lets the manager come back", func(t *testing.T) {
		harness.Must(t, p.cluster.Core.CoreV1().Pods("widgets").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		harness.Eventually(t, func() error {
			pods, err := p.cluster.Core.CoreV1().Pods("widgets").List(t.Context(), metav1.ListOptions{})
			if err == nil && (len(pods.Items) != 1 || pods.Items[0].DeletionTimestamp != nil) {
				return fmt.Errorf("%d pods, and none is new", len(pods.Items))
			}
			return err
		})
		p.Run(t, "up")
		p.webhooksAnswer(t)
	})

	t.Run("a volume that nothing creates", func(t *testing.T) {
		t.Cleanup(p.Edit(t, "deploy/manager.yaml", "secret: {secretName: serving}", "configMap: {name: forgotten}"))
		p.MustFail(t, 1, "up").Contains(t, "mounts the ConfigMap forgotten", "add it to the overlay")
	})

	p.Run(t, "load", images.MDBook)
	t.Run("an add-on is awaited, and removed", func(t *testing.T) { p.awaitsAddon(t, images.MDBook) })

	p.Edit(t, "ctrldev.yaml", "main:", "manifests: [first.yaml]\nmain:")
	for _, test := range []struct{ name, labels, container, want string }{
		{"image", "", `image: "registry.invalid/absent:1", imagePullPolicy: Never`, "ctrldev load registry.invalid/absent:1"},
		{"crash", "", "%s, args: [--no-such-flag]", "unexpected argument '--no-such-flag'"},
		{"secret", "", "%s, envFrom: [{secretRef: {name: absent}}]", `secret "absent" not found`},
		{"requests", "", `%s, resources: {requests: {cpu: "1000"}}`, "Insufficient cpu"},
		{"security", "pod-security.kubernetes.io/enforce: restricted", "%s", "tighten the pod's securityContext"},
	} {
		if test.name != "crash" && !release {
			continue
		}
		t.Run("a pod fails for its "+test.name, func(t *testing.T) {
			container := strings.Replace(test.container, "%s", fmt.Sprintf("image: %q, imagePullPolicy: Never", images.MDBook), 1)
			p.add(t, "first.yaml", fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s, labels: {%[2]s}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: database, namespace: %[1]s}
spec:
  selector: {matchLabels: {app: database}}
  template:
    metadata: {labels: {app: database}}
    spec:
      containers: [{name: main, readinessProbe: {tcpSocket: {port: 1}}, %[3]s}]`, test.name, test.labels, container))
			p.MustFail(t, 1, "up").Contains(t, "database is not ready", test.want).Lacks(t, "after 3m")
		})
	}
}

func (p overlayProject) awaitsAddon(t *testing.T, image string) {
	harness.Must(t, os.CopyFS(p.Path("workers"), os.DirFS("testdata/addon-workloads")))
	// The failed `up` before this has taken the webhooks away.
	p.Run(t, "up")
	// The manager's server stands in for one of the add-on's own.
	hooks, err := p.cluster.Core.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), "widgets", metav1.GetOptions{})
	harness.Must(t, err)
	client, err := json.Marshal(hooks.Webhooks[0].ClientConfig)
	harness.Must(t, err)
	configure := func(values string) {
		p.Write(t, "values.yaml", fmt.Sprintf("image: %q\nclient: %s\n---\n%s", image, client, values))
	}
	unlist := p.Edit(t, "ctrldev.yaml", "main:", "addons: [{chart: workers, values: values.yaml}]\nmain:")

	configure("job: --no-such-flag")
	p.MustFail(t, 1, "up").Contains(t, "the add-on workers: Job workers is not ready: it failed")
	configure("client: {service: {name: absent}}")
	p.MustFail(t, 1, "up").Contains(t, "the add-on workers", "cannot reach the webhook workers.example.com").Lacks(t, "overlay")
	p.expect(t, "apps/v1/statefulsets/workers", "workers", "status.readyReplicas", "1")
	p.expect(t, "apps/v1/daemonsets/workers", "workers", "status.numberReady", "1")
	p.expect(t, "batch/v1/jobs/workers", "workers", "status.succeeded", "1")
	configure("")
	p.Run(t, "up").Lacks(t, "simulated")
	p.Run(t, "up", "-v").Lacks(t, "Applied ")

	unlist()
	p.Run(t, "up").Contains(t, "Removed the add-on workers")
	p.expectGone(t, overlayWebhooks, "workers")
	if pods, err := p.cluster.Core.CoreV1().Pods("workers").List(t.Context(), metav1.ListOptions{}); err != nil || len(pods.Items) > 0 {
		t.Errorf("got %v and the pods %v", err, pods)
	}
}
