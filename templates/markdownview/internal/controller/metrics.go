package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	viewv1 "example.com/markdownview/api/v1"
)

var (
	availableGauge = newGauge("markdownview_available", "1 if every replica serves the view's current spec.")
	degradedGauge  = newGauge("markdownview_degraded", "1 if the view needs attention.")
	readyGauge     = newGauge("markdownview_ready_replicas", "Viewer pods that answer requests.")
)

func newGauge(name, help string) *prometheus.GaugeVec {
	options := prometheus.GaugeOpts{Name: name, Help: help}
	return promauto.With(metrics.Registry).NewGaugeVec(options, []string{"namespace", "name"})
}

func recordMetrics(view types.NamespacedName, status viewv1.MarkdownViewStatus) {
	oneIf := func(condition string) float64 {
		if meta.IsStatusConditionTrue(status.Conditions, condition) {
			return 1
		}
		return 0
	}
	availableGauge.WithLabelValues(view.Namespace, view.Name).Set(oneIf(viewv1.ConditionAvailable))
	degradedGauge.WithLabelValues(view.Namespace, view.Name).Set(oneIf(viewv1.ConditionDegraded))
	readyGauge.WithLabelValues(view.Namespace, view.Name).Set(float64(status.ReadyReplicas))
}

// forgetMetrics removes a view's series, which would otherwise repeat their last value for ever.
func forgetMetrics(view types.NamespacedName) {
	for _, gauge := range []*prometheus.GaugeVec{availableGauge, degradedGauge, readyGauge} {
		gauge.DeleteLabelValues(view.Namespace, view.Name)
	}
}
