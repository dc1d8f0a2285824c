package metrics

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

// exposition has a controller "a" with the given figures, and a controller "b" that stands still.
func exposition(started, fast, slow, failed int) string {
	return fmt.Sprintf(`# TYPE process_start_time_seconds gauge
process_start_time_seconds %[1]d
# TYPE controller_runtime_reconcile_total counter
controller_runtime_reconcile_total{controller="a",result="success"} %[5]d
controller_runtime_reconcile_total{controller="a",result="error"} %[4]d
controller_runtime_reconcile_total{controller="b",result="success"} 7
# TYPE controller_runtime_reconcile_errors_total counter
controller_runtime_reconcile_errors_total{controller="a"} %[4]d
# TYPE workqueue_depth gauge
workqueue_depth{controller="a",name="a",priority="0"} 2
workqueue_depth{controller="a",name="a",priority="-100"} 1
workqueue_depth{controller="b",name="b",priority="0"} 5
workqueue_depth{controller="b",name="b",priority="1"} NaN
# TYPE controller_runtime_reconcile_time_seconds histogram
controller_runtime_reconcile_time_seconds_bucket{controller="a",le="0.5"} %[2]d
controller_runtime_reconcile_time_seconds_bucket{controller="a",le="1"} %[2]d
controller_runtime_reconcile_time_seconds_bucket{controller="a",le="+Inf"} %[3]d
controller_runtime_reconcile_time_seconds_sum{controller="a"} %[6]g
controller_runtime_reconcile_time_seconds_count{controller="a"} %[3]d
`, started, fast, fast+slow, failed, fast+slow-failed, 0.25*float64(fast)+2*float64(slow))
}

func TestSince(t *testing.T) {
	began := time.Unix(1000, 0)
	end := began.Add(2 * time.Second)
	earlier, err := Parse(strings.NewReader(exposition(1, 10, 0, 2)), began)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		name, text, controller string
		want                   Interval
	}{
		{"idle", exposition(1, 10, 0, 2), "", Interval{Depth: 8}},
		{"busy", exposition(1, 30, 0, 3), "a", Interval{Reconciles: 10, Errors: 0.5, Depth: 3, Latency: &Latency{0.25, 0.5}}},
		{"another is busy", exposition(1, 30, 0, 3), "b", Interval{Depth: 5}},
		{"beyond the last bound", exposition(1, 11, 1, 2), "a", Interval{Reconciles: 1, Depth: 3, Latency: &Latency{1.125, 1}}},
		{"a new process that has caught up", exposition(2, 12, 0, 2), "a", Interval{Restarted: true, Reconciles: 6, Errors: 1, Depth: 3, Latency: &Latency{0.25, 0.5}}},
		{"counters that fell", exposition(1, 4, 0, 0), "a", Interval{Restarted: true, Reconciles: 2, Depth: 3, Latency: &Latency{0.25, 0.5}}},
		{"no controller's metrics", "up 1\n", "", Interval{Restarted: true}},
	} {
		sample, err := Parse(strings.NewReader(test.text), end)
		if err != nil {
			t.Fatal(err)
		}
		test.want.End = end
		if got := sample.Since(earlier, test.controller); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v with %+v, want %+v with %+v", test.name, got, got.Latency, test.want, test.want.Latency)
		}
	}
	if _, err := Parse(strings.NewReader("<html>\n"), end); err == nil {
		t.Error("a page was taken for metrics")
	}
}
