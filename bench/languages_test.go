//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/sdk"
	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/runtimes"
)

// TestSDKSave times a save of a chart or a role until its content is in the cluster, with the operator in a pod on kind.
// The other side is `docker build`, `kind load` and a rollout, with the leader election of the manifests and then without.
func TestSDKSave(t *testing.T) {
	const saves, namespace, deployment = 3, "sites-system", "deployment/sites-controller-manager"
	for _, operator := range []struct {
		sdk.Runtime
		page string
	}{{sdk.Helm, "helm-charts/site/templates/configmap.yaml"}, {sdk.Ansible, "roles/site/templates/site.yaml.j2"}} {
		t.Run(string(operator.Runtime), func(t *testing.T) {
			p := harness.New(t)
			p.UseKind(t)
			kind := harness.NeedProgram(t, "kind")
			p.Run(t, "init", "--template", string(operator.Runtime), "--name", "sites")
			runtimes.UseImage(t, p, operator.Runtime)
			p.Edit(t, "config/samples/web_v1_site.yaml", "replicas: 1", "replicas: 0")
			dev := p.Start(t, "dev")
			dev.WaitFor(t, "Site default/hello is ready")
			pages := p.Cluster(t).Core.CoreV1().ConfigMaps(metav1.NamespaceDefault)

			original, number := p.Read(t, operator.page), 0
			measure := func(name string, ship func()) time.Duration {
				var times []time.Duration
				for range saves {
					// The reconciles that follow a change are over by then.
					time.Sleep(8 * time.Second)
					number++
					mark, began := fmt.Sprintf("<h1 id=%d>", number), time.Now()
					p.Write(t, operator.page, strings.Replace(original, "<h1>", mark, 1))
					for ship(); ; time.Sleep(20 * time.Millisecond) {
						if page, err := pages.Get(t.Context(), "hello", metav1.GetOptions{}); err == nil && strings.HasPrefix(page.Data["index.html"], mark) {
							break
						} else if time.Since(began) > 2*harness.Patience {
							t.Fatalf("%s: the page does not get %s\n%s\n%s", name, mark, p.Try(t, "status"), p.Try(t, "logs"))
						}
					}
					times = append(times, time.Since(began).Round(time.Millisecond))
				}
				t.Logf("%s: %v", name, times)
				return median(times)
			}
			ours := measure("ctrldev dev", func() {})
			dev.Interrupt(t)

			var status struct{ Cluster struct{ Name string } }
			p.JSON(t, &status, "status")
			byHand := func() {
				image := fmt.Sprintf("localhost/ctrldev-bench/%s:%d", operator.Runtime, number)
				t.Cleanup(func() { p.Exec(t, "docker", "rmi", image) })
				p.Exec(t, "docker", "build", "--tag", image, ".")
				p.Exec(t, kind, "load", "docker-image", "--name", status.Cluster.Name, image)
				p.Run(t, "kubectl", "set", "image", "--namespace", namespace, deployment, "manager="+image)
			}
			compare(t, "ctrldev", ours, "by hand", measure("by hand", byHand), 0.2, 0.2)

			p.Run(t, "kubectl", "patch", "--namespace", namespace, deployment, "--type=json", "--patch", `[{"op": "remove", "path": "/spec/template/spec/containers/0/args/0"}]`)
			p.Run(t, "kubectl", "rollout", "status", "--namespace", namespace, deployment)
			unled := measure("by hand, without leader election", byHand)
			t.Logf("without leader election: %.2fx", ours.Seconds()/unled.Seconds())
		})
	}
}
