package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/trace/readiness"
	"github.com/ctrldev/ctrldev/internal/workspace"
	"github.com/ctrldev/ctrldev/test/harness"
)

// reachEmulate has a server of the test's answer for the fixture's pods.
func reachEmulate(t *testing.T, p *harness.Project) {
	t.Helper()
	emulator := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "Once upon a time") }))
	t.Cleanup(emulator.Close)
	p.Write(t, "ctrldev.yaml", fmt.Sprintf("operands:\n  - {selector: book, port: 3000, address: %q}\n", emulator.Listener.Addr()))
}

// reachFetch waits until the manager's own call of a URL has a result that contains want.
func reachFetch(t *testing.T, p *harness.Project, target, want string) {
	t.Helper()
	harness.AwaitPage(t, fmt.Sprintf("http://127.0.0.1:%d/fetch?url=%s", hostStatus(t, p).Ports["api"], url.QueryEscape(target)), want)
}

// reachAwaitRefusal waits until the API server reaches the fixture's webhook through the named configuration.
func reachAwaitRefusal(t *testing.T, cluster *harness.Cluster, configuration string) {
	t.Helper()
	guarded := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "guarded-", Labels: map[string]string{"guarded-by": configuration}}}
	harness.Eventually(t, func() error {
		_, err := cluster.Core.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(t.Context(), guarded, metav1.CreateOptions{})
		if !strings.Contains(fmt.Sprint(err), "the librarian says no") {
			return fmt.Errorf("want the webhook's refusal, got %s", fmt.Sprint(err))
		}
		return nil
	})
}

func TestOperands(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Fixture(t, "testdata/reach")
	p.Setenv("CTRLDEV_CLUSTER", "local")
	p.Run(t, "up")
	cluster := p.Cluster(t)
	reachAwaitRefusal(t, cluster, "registered")
	reachFetch(t, p, "https://kubernetes.default.svc/version", "fetched")

	const unmapped = "no operand in ctrldev.yaml answers for port 3000 of the simulated pod default/tale-0"
	reachFetch(t, p, "http://tale.default.svc", "connection refused: "+unmapped)
	harness.Eventually(t, func() error {
		var status workspace.Status
		if p.JSON(t, &status, "status"); len(status.Samples) != 1 || status.Samples[0].Needs != readiness.Operand || !strings.Contains(status.Samples[0].Cause, unmapped) {
			return fmt.Errorf("the samples are %v", status.Samples)
		}
		return nil
	})

	reachEmulate(t, p)
	p.Run(t, "up", "--ready").Contains(t, "Book default/tale is ready")
	reachAwaitRefusal(t, cluster, "registered")
}
