//go:build bench

package bench

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// TestUpgradeRaisesNoFalseAlarm takes minutes, so it runs only as `make bench RUN=UpgradeRaises CHECK_RUNS=20`.
func TestUpgradeRaisesNoFalseAlarm(t *testing.T) {
	runs, _ := strconv.Atoi(os.Getenv("CHECK_RUNS"))
	if runs < 1 {
		t.Skip("CHECK_RUNS does not say how many runs to make")
	}
	p := checkedSample(t)
	p.Commit(t)
	var times []time.Duration
	for range runs {
		ran := p.Try(t, "check", "--upgrade-from", "HEAD")
		if ran.Code != 0 || !strings.Contains(ran.Stdout, "\n12 passed.\n") {
			t.Errorf("a run raises an alarm: %s", ran)
		}
		t.Logf("a run took %v", ran.Took.Round(time.Millisecond))
		times = append(times, ran.Took)
	}
	t.Logf("%d runs: median %v, longest %v", runs, median(times), slices.Max(times).Round(time.Millisecond))
}

// TestScale shows that 1,000 copies of the sample fit on this machine, and what they cost.
func TestScale(t *testing.T) {
	ran := checkedSample(t).Run(t, "check", "--scale", "1000")
	t.Logf("it took %v:\n%s", ran.Took.Round(time.Second), ran.Stdout)
}
