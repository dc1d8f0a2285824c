//go:build bench

package bench

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/check"
	"github.com/ctrldev/ctrldev/test/harness"
)

// TestCheck times the sample's full check, from no cluster to no cluster.
func TestCheck(t *testing.T) {
	t.Logf("the sample's full check: %v (target: under 90s)", median(checkSample(t, 3)))
}

// TestCheckRaisesNoFalseAlarm takes minutes, so it runs only as `make bench RUN=FalseAlarm CHECK_RUNS=20`.
func TestCheckRaisesNoFalseAlarm(t *testing.T) {
	runs, _ := strconv.Atoi(os.Getenv("CHECK_RUNS"))
	if runs < 1 {
		t.Skip("CHECK_RUNS does not say how many runs to make")
	}
	times := checkSample(t, runs)
	t.Logf("%d runs: median %v, longest %v", runs, median(times), slices.Max(times).Round(time.Millisecond))
}

// checkSample fails unless every property passes in every run, at the first attempt.
func checkSample(t *testing.T, runs int) (times []time.Duration) {
	p := harness.Sample(t)
	p.Run(t, "generate")
	p.Exec(t, "go", "build", "./...")
	for run := 1; run <= runs; run++ {
		ran := p.Try(t, "check")
		if ran.Code != 0 || strings.Count(ran.Stdout, "  "+string(check.Passed)) != 9 || strings.Contains(ran.Stderr, "failed once") {
			t.Errorf("run %d raises an alarm: %s", run, ran)
		} else {
			t.Logf("run %d passes in %v", run, ran.Took.Round(time.Millisecond))
		}
		times = append(times, ran.Took)
	}
	return times
}
