package prometheus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, documents ...string) manifest.Set {
	t.Helper()
	objects, err := manifest.Parse("test", []byte("---\n"+strings.Join(documents, "\n---\n")))
	must(t, err)
	return objects
}

func planOf(t *testing.T, name, containers string, others ...string) *manifest.Plan {
	t.Helper()
	deployment := fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s},
  spec: {template: {metadata: {labels: {app: op}}, spec: {containers: [{name: manager, %s}]}}}}`, name, containers)
	plan, err := manifest.ForDev(parse(t, append(others, deployment)...),
		[]manifest.Manager{{Ref: manifest.Ref{Workload: name, Container: "manager"}}}, manifest.DevOptions{})
	must(t, err)
	return plan
}

func TestScrape(t *testing.T) {
	service := func(name, target string) string {
		return `{apiVersion: v1, kind: Service, metadata: {name: ` + name + `, labels: {for: op}},
  spec: {selector: {app: op}, ports: [{name: https, port: 443, targetPort: ` + target + `}]}}`
	}
	monitorOf := func(kind, spec string) string {
		return `{apiVersion: monitoring.coreos.com/v1, kind: ` + kind + `, metadata: {name: own}, spec: {` + spec + `}}`
	}
	const (
		secure  = `args: ["--metrics-bind-address=:8443"], ports: [{name: web, containerPort: 8443}]`
		proxied = `args: [--metrics-bind-address, "127.0.0.1:8080"]}, {name: proxy, ports: [{name: https, containerPort: 8443}], image: `
		webhook = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: w},
  webhooks: [{name: w.example.com, clientConfig: {service: {name: op, namespace: default}}}]}`
	)
	own := monitorOf("ServiceMonitor", "selector: {matchLabels: {for: op}}, endpoints: [{port: https}]")
	ofPods := monitorOf("PodMonitor", "selector: {matchLabels: {app: op}}, podMetricsEndpoints: [{port: web}]")
	for _, test := range []struct {
		name, containers string
		others           []string
		podless          bool
		// made is the scheme and port of the monitor that is added, if one is. args are the manager's, if they change.
		made, note, args string
	}{
		{name: "no monitor", containers: secure, made: "https 8443"},
		{name: "plain", containers: `args: ["--metrics-addr=:9000"]`, made: "http 9000"},
		{name: "said to be plain", containers: `args: ["--metrics-bind-address=:8443", --metrics-secure=false]`, made: "http 8443"},
		{name: "said to be secure", containers: `command: [sh, -c, "m --metrics-secure --metrics-bind-address :9000"]`, made: "https 9000"},
		{name: "with a certificate", containers: `args: ["--metrics-bind-address=:9000", --metrics-cert-path=/c]`, made: "https 9000"},
		{name: "a named port", containers: `ports: [{name: https-metrics, containerPort: 9000}]`, made: "https 9000"},
		{name: "only a Service", containers: `image: m`, others: []string{service("op-metrics", "9001")}, made: "http 9001"},
		{name: "nothing said", containers: `image: m`, made: "http 8080", note: "tries port 8080"},
		{name: "switched off", containers: `args: [--metrics-bind-address=0]`, note: "serves no metrics"},
		{name: "kept", containers: secure, others: []string{service("op", "8443"), own}},
		{name: "kept on the host", containers: secure, others: []string{service("op", "web"), own}, podless: true},
		{name: "only the monitor knows", containers: `image: m`, others: []string{service("op", "7000"), own}},
		{name: "another port", containers: secure, others: []string{service("op", "9443"), own}, made: "https 8443", note: "ServiceMonitor own cannot reach"},
		{name: "another namespace", containers: secure, made: "https 8443", others: []string{service("op", "8443"),
			monitorOf("ServiceMonitor", "selector: {}, namespaceSelector: {matchNames: [other]}, endpoints: [{port: https}]")}},
		{name: "of pods", containers: secure, others: []string{ofPods}},
		{name: "of pods on the host", containers: secure, others: []string{ofPods}, podless: true, made: "https 8443", note: "PodMonitor own cannot reach"},
		{name: "shared with webhooks", containers: secure, others: []string{service("op", "8443"), own, webhook}},
		{name: "shared with webhooks on the host", containers: secure, others: []string{service("op", "8443"), own, webhook}, podless: true,
			made: "https 8443", note: "cannot reach"},
		{name: "a proxy that stays", containers: proxied + "envoy", others: []string{service("op", "https"), own}},
		{name: "a proxy that is left out", containers: proxied + "kube-rbac-proxy", others: []string{service("op", "https"), own},
			made: "http 8080", note: "every address", args: "--metrics-bind-address :8080"},
		{name: "loopback", containers: `args: ["--metrics-addr=localhost:8080", "--db=localhost:5432"]`,
			made: "http 8080", note: "every address", args: "--metrics-addr=:8080 --db=localhost:5432"},
		{name: "loopback on the host", containers: `args: ["--metrics-addr=localhost:8080"]`, podless: true, made: "http 8080"},
	} {
		t.Run(test.name, func(t *testing.T) {
			plan := planOf(t, "op", test.containers, test.others...)
			w := plan.Workloads[0]
			before, args := len(plan.Objects), strings.Join(w.Manager().Args, " ")
			plan.Notes = nil
			must(t, Scrape(w, test.podless))
			if made := describeAdded(t, w, plan.Objects[before:]); made != test.made {
				t.Errorf("made %q, want %q", made, test.made)
			}
			if notes := strings.Join(plan.Notes, "\n"); !strings.Contains(notes, test.note) || test.note == "" && notes != "" {
				t.Errorf("the notes are %q, want %q", notes, test.note)
			}
			if now := strings.Join(w.Manager().Args, " "); now != cmp.Or(test.args, args) {
				t.Errorf("the arguments have become %q", now)
			}
		})
	}
}

func describeAdded(t *testing.T, w *manifest.Workload, added manifest.Set) string {
	t.Helper()
	if len(added) == 0 {
		return ""
	}
	monitors, err := monitorsIn(added)
	must(t, err)
	services, err := servicesIn(added)
	must(t, err)
	e := monitors[0].Spec.Endpoints[0]
	if (e.BearerTokenFile != "") != (e.Scheme == "https") {
		t.Errorf("the token must go with https, and only with it: %+v", e)
	}
	return fmt.Sprint(e.Scheme, " ", monitors[0].aims(w, services)[0].port.IntVal)
}

func TestNamesFitAService(t *testing.T) {
	var names []string
	for _, workload := range []string{"a.b", "a-b", strings.Repeat("a", 70), strings.Repeat("a", 71)} {
		name := scrape{Workload: planOf(t, workload, "image: m").Workloads[0]}.name()
		if problems := validation.IsDNS1035Label(name); len(problems) > 0 || slices.Contains(names, name) {
			t.Errorf("%s is taken or invalid: %v", name, problems)
		}
		names = append(names, name)
	}
}

func TestStack(t *testing.T) {
	service := func(name, program, more string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app.kubernetes.io/name: %s}, ports: [{port: 90}], %s}}`, name, program, more)
	}
	const server = `{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: p}, spec: {ruleNamespaceSelector: {matchLabels: {a: b}}}}`
	if _, err := NewStack(parse(t, service("g", "grafana", "")), "watch"); err == nil {
		t.Error("a chart without a Prometheus passed")
	}
	stack, err := NewStack(parse(t, server, service("peers", "prometheus", "clusterIP: None"), service("p", "prometheus", ""), service("g", "grafana", "")), "watch")
	must(t, err)
	if want := []string{"watch/service/p:90", "watch/service/g:90"}; !slices.Equal(stack.Forwards, want) {
		t.Errorf("the forwards are %v, want %v", stack.Forwards, want)
	}
	if stack.Objects.Find("ConfigMap", "watch", "g-controllers") == nil || !strings.Contains(string(values), "/"+dashboardFile) {
		t.Error("Grafana does not start with the dashboard")
	}
	kept, err := stack.KeepTo([]string{"mine"})
	must(t, err)
	for field, want := range map[string]string{"serviceMonitorNamespaceSelector": "[mine watch]", "ruleNamespaceSelector": "a:b"} {
		if got, _, _ := unstructured.NestedMap(kept.Find("Prometheus", "watch", "p").Object, "spec", field); !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s is %v, want %s", field, got, want)
		}
	}
}
