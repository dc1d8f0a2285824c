//go:build bench

package bench

import (
	"slices"
	"testing"
	"time"
)

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2].Round(time.Millisecond)
}

// missed reports a figure that is short of its target. It fails only for a regression: known says that the
// figure is no worse than docs/benchmarks.md has it, give or take the machine's noise.
func missed(t *testing.T, known bool, format string, args ...any) {
	t.Helper()
	if known {
		t.Logf("known miss: "+format, args...)
	} else {
		t.Errorf(format, args...)
	}
}
