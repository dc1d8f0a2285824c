package prometheus

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// dashboardFile is also named in values.yaml.
const dashboardFile = "controllers.json"

// The types below have the fields of Grafana's JSON model that the dashboard uses.

type dashboard struct {
	UID           string `json:"uid"`
	Title         string `json:"title"`
	SchemaVersion int    `json:"schemaVersion"`
	Refresh       string `json:"refresh"`
	Time          struct {
		From string `json:"from"`
		To   string `json:"to"`
	} `json:"time"`
	Templating struct {
		List []variable `json:"list"`
	} `json:"templating"`
	Panels []panel `json:"panels"`
}

type variable struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	Query      string `json:"query"`
	Refresh    int    `json:"refresh"`
	Multi      bool   `json:"multi"`
	IncludeAll bool   `json:"includeAll"`
	Current    struct {
		Text  string `json:"text"`
		Value string `json:"value"`
	} `json:"current"`
}

// A panel names no data source, and so has the default one.
type panel struct {
	ID          int      `json:"id"`
	Type        string   `json:"type"`
	Title       string   `json:"title"`
	GridPos     gridPos  `json:"gridPos"`
	Targets     []target `json:"targets"`
	FieldConfig struct {
		Defaults struct {
			Unit string `json:"unit"`
			Min  int    `json:"min"`
		} `json:"defaults"`
	} `json:"fieldConfig"`
}

type gridPos struct {
	X int `json:"x"`
	Y int `json:"y"`
	W int `json:"w"`
	H int `json:"h"`
}

type target struct {
	RefID  string `json:"refId"`
	Expr   string `json:"expr"`
	Legend string `json:"legendFormat"`
}

func panels() []panel {
	const (
		ofJob        = `{job=~"$job"}`
		ofController = `{job=~"$job", controller=~"$controller"}`
		ofQueue      = `{job=~"$job", name=~"$controller"}`
	)
	sum := func(series, by string) string { return fmt.Sprintf("sum by (%s) (%s)", by, series) }
	rate := func(series, by string) string { return sum("rate("+series+"[$__rate_interval])", by) }
	quantiles := func(buckets, by string) (targets []target) {
		for _, percent := range []int{50, 99} {
			targets = append(targets, target{
				Expr: fmt.Sprintf("histogram_quantile(0.%d, %s)", percent, rate(buckets, by+", le")), Legend: fmt.Sprintf("{{%s}} p%d", by, percent),
			})
		}
		return targets
	}
	line := func(expr, legend string) target { return target{Expr: expr, Legend: legend} }
	return []panel{
		graph("Reconciles", "ops", line(rate("controller_runtime_reconcile_total"+ofController, "controller, result"), "{{controller}} {{result}}")),
		graph("Failed reconciles", "ops", line(rate("controller_runtime_reconcile_errors_total"+ofController, "controller"), "{{controller}}")),
		graph("Time to reconcile", "s", quantiles("controller_runtime_reconcile_time_seconds_bucket"+ofController, "controller")...),

		graph("Objects in the queue", "short", line(sum("workqueue_depth"+ofQueue, "name"), "{{name}}")),
		graph("Time in the queue", "s", quantiles("workqueue_queue_duration_seconds_bucket"+ofQueue, "name")...),
		graph("Additions and retries", "ops",
			line(rate("workqueue_adds_total"+ofQueue, "name"), "{{name}} added"),
			line(rate("workqueue_retries_total"+ofQueue, "name"), "{{name}} retried")),

		graph("Workers", "short",
			line(sum("controller_runtime_active_workers"+ofController, "controller"), "{{controller}} busy"),
			line(sum("controller_runtime_max_concurrent_reconciles"+ofController, "controller"), "{{controller}} limit")),
		graph("Longest reconcile under way", "s", line("max by (name) (workqueue_longest_running_processor_seconds"+ofQueue+")", "{{name}}")),
		graph("Requests to the API server", "reqps", line(rate("rest_client_requests_total"+ofJob, "method, code"), "{{method}} {{code}}")),

		graph("Webhook calls", "reqps", line(rate("controller_runtime_webhook_requests_total"+ofJob, "webhook, code"), "{{webhook}} {{code}}")),
		graph("Time in webhooks", "s", quantiles("controller_runtime_webhook_latency_seconds_bucket"+ofJob, "webhook")...),
		// Of every job, since one that has never answered is not among the choices.
		graph("Targets that answer", "short", line(sum("up", "job"), "{{job}}")),

		graph("CPU cores", "short", line(rate("process_cpu_seconds_total"+ofJob, "job"), "{{job}}")),
		graph("Memory", "bytes", line(sum("process_resident_memory_bytes"+ofJob, "job"), "{{job}}")),
		graph("Goroutines", "short", line(sum("go_goroutines"+ofJob, "job"), "{{job}}")),
	}
}

func graph(title, unit string, targets ...target) panel {
	for i := range targets {
		targets[i].RefID = string(rune('A' + i))
	}
	p := panel{Type: "timeseries", Title: title, Targets: targets}
	p.FieldConfig.Defaults.Unit = unit
	return p
}

// choice offers the values of a label, and starts with all of them.
func choice(label, series string) variable {
	const withTimeRange = 2
	v := variable{Name: label, Type: "query", Query: fmt.Sprintf("label_values(%s, %s)", series, label), Refresh: withTimeRange, Multi: true, IncludeAll: true}
	v.Current.Text, v.Current.Value = "All", "$__all"
	return v
}

func dashboardConfigMap(namespace, name string) *corev1.ConfigMap {
	const columns, width, height = 3, 8, 7
	d := dashboard{UID: "ctrldev-controllers", Title: "Controllers", SchemaVersion: 39, Refresh: "10s", Panels: panels()}
	d.Time.From, d.Time.To = "now-15m", "now"
	d.Templating.List = []variable{
		choice("job", "controller_runtime_reconcile_total"),
		choice("controller", `controller_runtime_reconcile_total{job=~"$job"}`),
	}
	for i := range d.Panels {
		d.Panels[i].ID, d.Panels[i].GridPos = i+1, gridPos{X: i % columns * width, Y: i / columns * height, W: width, H: height}
	}
	text, _ := json.MarshalIndent(d, "", "  ") // these types always encode
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"grafana_dashboard": "1"}},
		Data:       map[string]string{dashboardFile: string(text)},
	}
}
