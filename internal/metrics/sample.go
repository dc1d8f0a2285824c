package metrics

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Sample is what controller-runtime's metrics say of a manager's controllers at one time.
type Sample struct {
	At time.Time
	// Started tells one process from the next. It is 0 if the manager does not report it.
	Started     float64
	Controllers map[string]*Counts
}

// Counts are one controller's figures since its process started.
type Counts struct {
	Reconciles, Errors, Depth float64
	// seconds is the time spent reconciling, and within maps a bound in seconds to the reconciles that kept to it.
	seconds float64
	within  map[float64]float64
}

// Parse reads a sample from Prometheus's text format.
func Parse(text io.Reader, at time.Time) (Sample, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(text)
	if err != nil {
		return Sample{}, fmt.Errorf("reading the manager's metrics: %w", err)
	}
	sample := Sample{At: at, Controllers: map[string]*Counts{}}
	for _, metric := range families["process_start_time_seconds"].GetMetric() {
		sample.Started = metric.GetGauge().GetValue()
	}
	each := func(family, label string, add func(*Counts, *dto.Metric)) {
		for _, metric := range families[family].GetMetric() {
			for _, pair := range metric.GetLabel() {
				if name := pair.GetValue(); pair.GetName() == label {
					if sample.Controllers[name] == nil {
						sample.Controllers[name] = &Counts{within: map[float64]float64{}}
					}
					add(sample.Controllers[name], metric)
				}
			}
		}
	}
	each("controller_runtime_reconcile_total", "controller", func(c *Counts, m *dto.Metric) { c.Reconciles += finite(m.GetCounter().GetValue()) })
	each("controller_runtime_reconcile_errors_total", "controller", func(c *Counts, m *dto.Metric) { c.Errors += finite(m.GetCounter().GetValue()) })
	each("workqueue_depth", "name", func(c *Counts, m *dto.Metric) { c.Depth += finite(m.GetGauge().GetValue()) })
	each("controller_runtime_reconcile_time_seconds", "controller", func(c *Counts, m *dto.Metric) {
		c.seconds += finite(m.GetHistogram().GetSampleSum())
		for _, bucket := range m.GetHistogram().GetBucket() {
			c.within[bucket.GetUpperBound()] += float64(bucket.GetCumulativeCount())
		}
	})
	return sample, nil
}

func finite(value float64) float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0
	}
	return value
}

// Of returns the counts of one controller, or of all together if controller is empty.
func (s Sample) Of(controller string) Counts {
	sum := Counts{within: map[float64]float64{}}
	for name, counts := range s.Controllers {
		if controller != "" && name != controller {
			continue
		}
		sum.Reconciles += counts.Reconciles
		sum.Errors += counts.Errors
		sum.Depth += counts.Depth
		sum.seconds += counts.seconds
		for bound, count := range counts.within {
			sum.within[bound] += count
		}
	}
	return sum
}

// Interval is what happened between two samples.
type Interval struct {
	End time.Time `json:"end"`
	// Restarted is true if another process has taken over.
	Restarted bool `json:"restarted,omitempty"`
	// Reconciles and Errors are per second.
	Reconciles float64 `json:"reconciles"`
	Errors     float64 `json:"errors"`
	Depth      float64 `json:"depth"`
	// Latency is nil if no reconcile has ended.
	Latency *Latency `json:"latency,omitempty"`
}

// Latency is how long reconciles took, in seconds.
type Latency struct {
	Mean float64 `json:"mean"`
	// P95 is the histogram's first bound that 95% of them kept to, or its last.
	P95 float64 `json:"p95"`
}

// Since compares s with an earlier sample, for one controller or for all.
func (s Sample) Since(earlier Sample, controller string) Interval {
	now, before := s.Of(controller), earlier.Of(controller)
	interval := Interval{End: s.At, Depth: now.Depth}
	if s.Started != earlier.Started || now.Reconciles < before.Reconciles || now.Errors < before.Errors {
		interval.Restarted, before = true, Counts{}
	}
	if seconds := s.At.Sub(earlier.At).Seconds(); seconds > 0 {
		interval.Reconciles, interval.Errors = (now.Reconciles-before.Reconciles)/seconds, (now.Errors-before.Errors)/seconds
	}
	interval.Latency = now.LatencySince(before)
	return interval
}

// LatencySince describes the reconciles that have ended since before, and is nil if there are none.
func (c Counts) LatencySince(before Counts) *Latency {
	unbounded := math.Inf(1)
	ended := c.within[unbounded] - before.within[unbounded]
	if ended <= 0 {
		return nil
	}
	latency := &Latency{Mean: (c.seconds - before.seconds) / ended}
	for _, bound := range slices.Sorted(maps.Keys(c.within)) {
		latency.P95 = max(latency.P95, finite(bound))
		if c.within[bound]-before.within[bound] >= 0.95*ended {
			break
		}
	}
	return latency
}
