//go:build release

package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

// stackVariable names a directory for a machine that reaches no registry. It holds the chart as kube-prometheus-stack, with its
// subcharts, and static builds for Linux of the Go packages cmd/operator and cmd/prometheus-config-reloader of the Prometheus
// operator, and cmd/prometheus of Prometheus 3. Grafana then does not run. Without it, the published chart and images are used.
const stackVariable = "E2E_PROMETHEUS_DIR"

const offlineStack = `
addons:
- chart: prometheus
  from: %q
  values:
    grafana: {replicas: 0}
    prometheusOperator:
      image: &operator {registry: localhost, repository: ctrldev-e2e/prometheus-operator, tag: built}
      prometheusConfigReloader: {image: *operator}
    prometheus:
      prometheusSpec: {version: v3.13.1, image: {registry: localhost, repository: ctrldev-e2e/prometheus, tag: built}}
`

// watchedProject is the sample with the add-on prometheus.
type watchedProject struct {
	*harness.Project
	// addons goes in ctrldev.yaml, and images are what it needs on the node.
	addons string
	images []string
}

func newWatchedProject(t *testing.T) *watchedProject {
	t.Helper()
	p := &watchedProject{Project: harness.Sample(t), addons: "\naddons: [prometheus]\n"}
	if dir := os.Getenv(stackVariable); dir != "" {
		p.addons = fmt.Sprintf(offlineStack, filepath.Join(dir, "kube-prometheus-stack"))
	}
	return p
}

func (p *watchedProject) withAddon(t *testing.T) (undo func()) {
	t.Helper()
	return p.Edit(t, "ctrldev.yaml", "version: 1", "version: 1"+p.addons)
}

func TestPrometheusOnTheLocalCluster(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := newWatchedProject(t)
	p.withAddon(t)
	p.Run(t, "up", "--cluster", "local", "--addon", "prometheus").Contains(t, "are simulated", "Nothing is scraped", "ctrldev metrics").Lacks(t, "→ prometheus/")
	p.Run(t, "kubectl", "get", "servicemonitors", "-A").Contains(t, "No resources found")
	p.Run(t, "up").Lacks(t, "Add-on prometheus")
}

// The subtests share one cluster, which the first visits as someone else's.
func TestPrometheusOnKind(t *testing.T) {
	harness.Kind.Enter(t)
	p := newWatchedProject(t)
	images := p.UseKind(t)
	p.buildImages(t)
	p.Run(t, "up", "--run", "none", "--images", strings.Join(append(p.images, images.MDBook), ","))
	t.Run("existing cluster", p.asGuest)
	t.Run("in a pod", p.inPod)
	t.Run("on the host", p.onHost)
	t.Run("removed", p.removed)
}

func (p *watchedProject) buildImages(t *testing.T) {
	t.Helper()
	dir := os.Getenv(stackVariable)
	if dir == "" {
		return
	}
	for name, programs := range map[string][]string{"prometheus-operator": {"operator", "prometheus-config-reloader"}, "prometheus": {"prometheus"}} {
		image, context := "localhost/ctrldev-e2e/"+name+":built", t.TempDir()
		for _, program := range programs {
			p.Exec(t, "cp", filepath.Join(dir, program), context)
		}
		p.Write(t, filepath.Join(context, "Dockerfile"), fmt.Sprintf("FROM scratch\nCOPY %s /bin/\nENTRYPOINT [\"/bin/%s\"]\n", strings.Join(programs, " "), programs[0]))
		p.Exec(t, "docker", "build", "--quiet", "--tag", image, context)
		p.images = append(p.images, image)
	}
}

func (p *watchedProject) asGuest(t *testing.T) {
	defer p.withAddon(t)()
	kubeconfig := p.Cluster(t).Kubeconfig
	config, err := clientcmd.LoadFromFile(kubeconfig)
	harness.Must(t, err)
	home := state.HomeAt(t.TempDir())
	harness.Must(t, os.Symlink(state.HomeAt(p.Home).Cache, home.Cache))
	guest := p.With("CTRLDEV_HOME="+filepath.Dir(home.State), "CTRLDEV_CLUSTER=existing")
	defer guest.Try(t, "down")
	server := addressOf(t, guest.Run(t, "up", "--context", config.CurrentContext, "--kubeconfig", kubeconfig, "--take-over", "--run", "host"), "9090")
	awaitOnlyJob(t, server, "scrape-markdownview-controller-manager", `, pod=~".+-host"`)
	p.Run(t, "kubectl", "get", "prometheus", "-A", "-o=jsonpath={..serviceMonitorNamespaceSelector}").Contains(t, harness.SampleNamespace)
	guest.Run(t, "down").Lacks(t, "Kept")
	harness.Eventually(t, func() error {
		if left := p.Run(t, "kubectl", "get", "crds,namespaces,clusterroles,clusterrolebindings,services", "-A", "-o=name").Stdout; regexp.MustCompile(`prometheus|coreos|scrape-`).MatchString(left) {
			return fmt.Errorf("some of the add-on is left:\n%s", left)
		}
		return nil
	})
}

func (p *watchedProject) inPod(t *testing.T) {
	defer p.withAddon(t)()
	up := p.Run(t, "up", "--run", "pod")
	server, grafana := addressOf(t, up, "9090"), addressOf(t, up, "80")
	awaitOnlyJob(t, server, "scrape-markdownview-controller-manager", `, pod!=""`)
	p.Run(t, "up").Contains(t, server, grafana).Lacks(t, "applied")
	p.checkDashboard(t, server)
	if os.Getenv(stackVariable) == "" {
		harness.AwaitPage(t, grafana+"/api/search?query=Controllers", "ctrldev-controllers")
	}
}

// The sample's own monitor checks the manager's certificate.
func (p *watchedProject) onHost(t *testing.T) {
	defer p.withAddon(t)()
	defer p.Edit(t, "config/default/kustomization.yaml", "#- ../prometheus", "- ../prometheus")()
	server := addressOf(t, p.Run(t, "up", "--run", "host"), "9090")
	p.Run(t, "kubectl", "get", "servicemonitors", "-A").Contains(t, "markdownview-metrics").Lacks(t, "scrape-")
	awaitOnlyJob(t, server, "markdownview-metrics", `, pod=""`)
}

func (p *watchedProject) removed(t *testing.T) {
	p.Run(t, "up").Lacks(t, "→ prometheus/")
	harness.Eventually(t, func() error {
		if left := p.Run(t, "kubectl", "get", "pods,statefulsets", "-n", "prometheus", "-o=name").Stdout; left != "" {
			return fmt.Errorf("these are left:\n%s", left)
		}
		return nil
	})
}

// checkDashboard fills in the variables as Grafana would, and wants a series from each query.
func (p *watchedProject) checkDashboard(t *testing.T, server string) {
	t.Helper()
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct{ Targets []struct{ Expr string } }
	}
	text := p.Run(t, "kubectl", "get", "configmaps", "-n", "prometheus", "-l", "grafana_dashboard=1", `-o=jsonpath={..data.controllers\.json}`).Stdout
	harness.Must(t, json.Unmarshal([]byte(text), &dashboard))
	var queries []string
	for _, variable := range dashboard.Templating.List {
		queries = append(queries, regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).ReplaceAllString(variable.Query, `count by ($2) ($1)`))
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) == 0 {
		t.Fatalf("the dashboard has no queries:\n%s", text)
	}
	fill := strings.NewReplacer("$job", "scrape-markdownview-controller-manager", "$controller", "markdownview", "$__rate_interval", "1m")
	for _, query := range queries {
		harness.Eventually(t, func() error {
			_, err := ask(t, server, fill.Replace(query))
			return err
		})
	}
	t.Logf("each of the dashboard's %d queries has a result", len(queries))
}

// addressOf returns the address that a command has printed for a port of the add-on.
func addressOf(t *testing.T, result harness.Result, port string) string {
	t.Helper()
	found := regexp.MustCompile(`(?m)^(http://\S+) → prometheus/service/\S+:` + port + `$`).FindStringSubmatch(result.Stdout)
	if found == nil {
		t.Fatalf("no address leads to port %s:\n%s", port, result)
	}
	return found[1]
}

// awaitOnlyJob waits until the sample's reconciles, from a target that the matchers describe, come by one job and no other.
func awaitOnlyJob(t *testing.T, server, job, matchers string) {
	t.Helper()
	harness.EventuallyWithin(t, 4*time.Minute, func() error {
		jobs, err := ask(t, server, `sum by (job) (controller_runtime_reconcile_total{controller="markdownview"`+matchers+`}) > 0`)
		if err == nil && !slices.Equal(jobs, []string{job}) {
			err = fmt.Errorf("the jobs are %v, want %s", jobs, job)
		}
		return err
	})
}

// ask returns the job of each series that a query gives, and fails if there is none.
func ask(t *testing.T, server, query string) (jobs []string, err error) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server+"/api/v1/query?query="+url.QueryEscape(query), nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Metric struct{ Job string } }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("the answer is %s: %w", response.Status, err)
	} else if len(answer.Data.Result) == 0 {
		return nil, fmt.Errorf("%s gives nothing. %s", query, answer.Error)
	}
	for _, series := range answer.Data.Result {
		jobs = append(jobs, series.Metric.Job)
	}
	return jobs, nil
}
