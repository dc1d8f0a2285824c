package web

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/metrics"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// keptSamples is ten minutes' worth.
const keptSamples = int(10 * time.Minute / lookPeriod)

// history holds the manager's metrics since the page was opened.
type history struct {
	trouble
	reader  metrics.Reader
	mu      sync.Mutex
	samples []metrics.Sample
}

type chartsView struct {
	Controllers []string           `json:"controllers"`
	Intervals   []metrics.Interval `json:"intervals"`
	// Totals is nil before the first sample.
	Totals  *totals  `json:"totals,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// totals count from the start of the manager's process.
type totals struct {
	Reconciles float64          `json:"reconciles"`
	Errors     float64          `json:"errors"`
	Latency    *metrics.Latency `json:"latency,omitempty"`
}

func (h *history) scrape(ctx context.Context, client *kube.Client, status *manager.Status) {
	sample, err := h.read(ctx, client, status)
	if h.report(err); err != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.samples = append(h.samples[max(0, len(h.samples)+1-keptSamples):], sample)
}

func (h *history) read(ctx context.Context, client *kube.Client, status *manager.Status) (metrics.Sample, error) {
	if err := metrics.Served(status); err != nil {
		return metrics.Sample{}, err
	}
	var text bytes.Buffer
	if err := h.reader.Read(ctx, client, *status, &text); err != nil {
		return metrics.Sample{}, err
	}
	sample, err := metrics.Parse(&text, time.Now())
	if err == nil && len(sample.Controllers) == 0 {
		err = errors.New("the manager's metrics name no controller yet")
	}
	return sample, err
}

func (h *history) view(query url.Values) chartsView {
	view := chartsView{Controllers: []string{}, Intervals: []metrics.Interval{}, Problem: h.problem()}
	controller := query.Get("controller")
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.samples) == 0 {
		return view
	}
	for i, sample := range h.samples[1:] {
		view.Intervals = append(view.Intervals, sample.Since(h.samples[i], controller))
	}
	newest := h.samples[len(h.samples)-1]
	counts := newest.Of(controller)
	view.Controllers = slices.Sorted(maps.Keys(newest.Controllers))
	view.Totals = &totals{Reconciles: counts.Reconciles, Errors: counts.Errors, Latency: counts.LatencySince(metrics.Counts{})}
	return view
}
