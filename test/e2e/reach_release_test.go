//go:build release

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestOperandsUnderCheck(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Fixture(t, "testdata/reach")
	p.MustFail(t, 1, "check", "--only", "Book/tale:becomes-ready").Contains(t, "no operand in ctrldev.yaml answers for port 3000")
	reachEmulate(t, p)
	p.Run(t, "check", "--only", "Book/tale:becomes-ready").Contains(t, "end state: ready")
}

// The image has no client, so the pod borrows the node's.
const reachCaller = `apiVersion: v1
kind: Pod
metadata: {name: caller}
spec:
  restartPolicy: OnFailure
  containers:
    - name: curl
      image: %s
      command: [/usr/bin/curl, --silent, --show-error, --max-time, "5", --retry, "5", "http://api.library/hello"]
      volumeMounts: [{name: usr, mountPath: /usr}, {name: lib, mountPath: /lib}, {name: lib64, mountPath: /lib64}]
  volumes: [{name: usr, hostPath: {path: /usr}}, {name: lib, hostPath: {path: /lib}}, {name: lib64, hostPath: {path: /lib64}}]
`

func TestReachOnKind(t *testing.T) {
	harness.Kind.Enter(t)
	p := harness.Fixture(t, "testdata/reach")
	images := p.UseKind(t)
	p.Setenv("CTRLDEV_IMAGES", images.MDBook)
	p.Setenv("CTRLDEV_RUN", "host")
	p.Run(t, "up", "--ready").Contains(t, "Book default/tale is ready")
	cluster := p.Cluster(t)
	reachFetch(t, p, "https://kubernetes.default.svc/version", "fetched")
	reachFetch(t, p, "http://tale.default.svc:81", "has no TCP port 81")
	reachFetch(t, p, "http://absent.default.svc", "no such host")
	reachFetch(t, p, "http://api/hello", "fetched")
	reachAwaitRefusal(t, cluster, "registered")

	p.Write(t, "caller.txt", fmt.Sprintf(reachCaller, images.MDBook))
	p.Run(t, "kubectl", "apply", "-f", "caller.txt")
	harness.Eventually(t, func() error {
		if result := p.Try(t, "kubectl", "logs", "caller"); !strings.Contains(result.Stdout, "hello from the librarian") {
			return fmt.Errorf("the pod has not reached the manager: %s", result)
		}
		return nil
	})

	// A webhook of the overlay moves the port of the Service that the manager's own configuration names too.
	p.Write(t, "deploy/operator.yaml", p.Read(t, "deploy/operator.yaml")+"---\n"+strings.ReplaceAll(p.Read(t, "webhook.yaml.txt"), "registered", "declared"))
	p.Run(t, "up")
	reachAwaitRefusal(t, cluster, "declared")
	reachAwaitRefusal(t, cluster, "registered")

	p.Run(t, "up", "--run", "none")
	registered, err := cluster.Core.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), "registered", metav1.GetOptions{})
	harness.Must(t, err)
	if port := *registered.Webhooks[0].ClientConfig.Service.Port; port != 443 || len(registered.Annotations) > 0 {
		t.Errorf("the manager's own configuration is left with port %d and %v", port, registered.Annotations)
	}
	harness.Eventually(t, func() error {
		left, err := cluster.Core.DiscoveryV1().EndpointSlices("library").List(t.Context(), metav1.ListOptions{LabelSelector: "ctrldev.dev/manager"})
		if err == nil && len(left.Items) > 0 {
			err = fmt.Errorf("%s still leads to the host", left.Items[0].Name)
		}
		return err
	})
}
