//go:build bench

package bench

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/test/harness"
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

// compare checks a ratio, if both sides have run. known is the worst that is expected where the target is missed.
func compare(t *testing.T, side string, ours time.Duration, beside string, theirs time.Duration, atMost, known float64) {
	t.Helper()
	if ours == 0 || theirs == 0 {
		return
	}
	ratio := ours.Seconds() / theirs.Seconds()
	t.Logf("%-9s %5.2f s, %-12s %5.2f s: %.2fx, target at most %.2fx", side, ours.Seconds(), beside, theirs.Seconds(), ratio, atMost)
	if ratio > atMost {
		missed(t, ratio <= known, "%s misses its target beside %s", side, beside)
	}
}

// useDefaultGo gives a project the Go of a user who has a C compiler and has set nothing.
func useDefaultGo(t *testing.T, p *harness.Project) {
	t.Helper()
	p.Setenv("CGO_ENABLED", "")
	for _, name := range []string{"gcc", "as", "ld"} {
		harness.Must(t, os.Symlink(harness.NeedProgram(t, name), filepath.Join(p.Bin, name)))
	}
}
