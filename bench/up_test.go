//go:build bench

package bench

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/test/harness"
)

// TestUp times `up` on a new kind cluster, after an earlier one, beside a bare kind cluster, and the commands that should feel instant.
func TestUp(t *testing.T) {
	p := harness.Sample(t)
	images := p.UseKind(t)
	p.Setenv("CTRLDEV_IMAGES", images.MDBook)
	kind := harness.NeedProgram(t, "kind")
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	p.Run(t, "up")

	var bare, first []time.Duration
	for range 3 {
		p.Run(t, "down")
		bare = append(bare, timed(func() {
			p.Exec(t, kind, "create", "cluster", "--name", "bench-bare", "--image", images.Node, "--kubeconfig", kubeconfig)
		}))
		p.Exec(t, kind, "delete", "cluster", "--name", "bench-bare", "--kubeconfig", kubeconfig)
		first = append(first, timed(func() { t.Log(p.Run(t, "up").Stderr) }))
	}
	ratio := median(first).Seconds() / median(bare).Seconds()
	t.Logf("up %v, bare kind %v: %.2fx (target: at most 1x)", median(first), median(bare), ratio)
	if ratio > 1 {
		missed(t, ratio < 1.5, "up takes %.2fx as long as a bare kind cluster", ratio)
	}

	p.Cluster(t).AwaitAvailable(t, "sample")
	for command, target := range map[string]time.Duration{"up": 2 * time.Second, "status": time.Second / 2, "--help": time.Second / 2} {
		var times []time.Duration
		for range 5 {
			times = append(times, timed(func() { p.Run(t, command) }))
		}
		t.Logf("%s with nothing changed: %v (target: under %v)", command, median(times), target)
	}
}
