//go:build bench

package bench

import (
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/check"
	"github.com/ctrldev/ctrldev/test/harness"
)

// TestCheck times the sample's full check, from no cluster to no cluster, on all cores and on one cluster.
func TestCheck(t *testing.T) {
	const limit, atMost = 90 * time.Second, 0.9
	p := checkedSample(t)
	var shared, alone []time.Duration
	for range 3 {
		shared, alone = append(shared, timeCheck(t, p)), append(alone, timeCheck(t, p, "--jobs", "1"))
	}
	ratio := median(shared).Seconds() / median(alone).Seconds()
	t.Logf("the sample's full check: %v, target under %v; with --jobs 1 %v: %.2fx, target at most %.1fx", median(shared), limit, median(alone), ratio, atMost)
	if median(shared) >= limit {
		t.Error("it takes too long")
	}
	if ratio > atMost && runtime.GOMAXPROCS(0) >= 4 {
		t.Errorf("several clusters take %.2fx the time of one", ratio)
	}
}

// TestCheckRaisesNoFalseAlarm takes minutes, so it runs only as `make bench RUN=FalseAlarm CHECK_RUNS=20`.
func TestCheckRaisesNoFalseAlarm(t *testing.T) {
	runs, _ := strconv.Atoi(os.Getenv("CHECK_RUNS"))
	if runs < 1 {
		t.Skip("CHECK_RUNS does not say how many runs to make")
	}
	p := checkedSample(t)
	var times []time.Duration
	for range runs {
		times = append(times, timeCheck(t, p))
	}
	t.Logf("%d runs: median %v, longest %v", runs, median(times), slices.Max(times).Round(time.Millisecond))
}

func checkedSample(t *testing.T) *harness.Project {
	p := harness.Sample(t)
	p.Run(t, "generate")
	p.Exec(t, "go", "build", "./...")
	return p
}

// timeCheck fails unless every property passes at the first attempt.
func timeCheck(t *testing.T, p *harness.Project, flags ...string) time.Duration {
	// The sample has one version, and so makes no round trip.
	const applicable = 10
	ran := p.Try(t, append([]string{"check"}, flags...)...)
	if ran.Code != 0 || strings.Count(ran.Stdout, "  "+string(check.Passed)) != applicable || strings.Contains(ran.Stderr, "failed once") {
		t.Errorf("a run raises an alarm: %s", ran)
	}
	t.Logf("check %v took %v", flags, ran.Took.Round(time.Millisecond))
	return ran.Took
}
