//go:build bench

package bench

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/recorder"
	"github.com/ctrldev/ctrldev/test/harness"
)

// TestTraceAtScale has the recorder take in 100,000 requests about 1,000 custom resources as fast as it can.
func TestTraceAtScale(t *testing.T) {
	const megabyte, sizeTarget, timeTarget = 1e6, 200, time.Second
	p := upForTracing(t)
	peak := watchMemory(t, recorderOf(t, p))
	t.Logf("making and recording the requests took %s", timed(func() { replayForEachView(t, p) }).Round(time.Second))

	var times []time.Duration
	for range 5 {
		times = append(times, p.Run(t, "trace", "markdownview/book-500").Contains(t, "Pod default/viewer-book-500-").Lacks(t, "book-501", "dropped").Took)
	}
	memory := float64(peak()) / megabyte

	dir, requests, size := recorder.Dir(filesOf(p)), 0, int64(0)
	harness.Must(t, trace.Live(dir).Scan(t.Context(), trace.Query{}, func(e trace.Entry) error {
		if e.Request != nil {
			requests++
		}
		return nil
	}))
	files, err := os.ReadDir(dir)
	harness.Must(t, err)
	for _, file := range files {
		info, err := file.Info()
		harness.Must(t, err)
		size += info.Size()
	}
	if requests < tracedViews*requestsPerView {
		t.Fatalf("only %d requests are recorded", requests)
	}
	disk := float64(size) / megabyte
	t.Logf("%d requests: trace KIND/NAME %s, target under %s; rbac %s", requests, median(times), timeTarget, p.Run(t, "rbac").Took.Round(time.Millisecond))
	t.Logf("the recorder's peak memory %.0f MB, the recording %.0f MB, target under %d MB each", memory, disk, sizeTarget)
	if median(times) >= timeTarget || max(memory, disk) >= sizeTarget {
		t.Error("a target is missed")
	}
}

// TestRecordingOverhead times saves on a local cluster, with the recorder running and suspended in turn.
// The API server writes its audit log either way.
func TestRecordingOverhead(t *testing.T) {
	const atMost = 1.05
	e := newEditor(t)
	e.Setenv("KUBEBUILDER_ASSETS", harness.Assets(t))
	dev := e.Start(t, "dev", "--cluster", "local")
	dev.WaitFor(t, "Watching for edits")
	e.Cluster(t).AwaitAvailable(t, "sample")
	pid := recorderOf(t, e.Project).PID
	timeSave := func(signal syscall.Signal) time.Duration {
		harness.Must(t, syscall.Kill(pid, signal))
		time.Sleep(afterReload)
		saved := time.Now()
		return awaitReconcile(t, dev, e.editBody(t)).Sub(saved).Round(time.Millisecond)
	}
	var with, without []time.Duration
	// So small a difference takes more edits than the other medians do.
	for range 2**editCount + 1 {
		without, with = append(without, timeSave(syscall.SIGSTOP)), append(with, timeSave(syscall.SIGCONT))
	}
	dev.Interrupt(t)
	ratio := median(with).Seconds() / median(without).Seconds()
	t.Logf("each save, recorded: %v\nnot recorded: %v", with, without)
	t.Logf("recorded %s, not recorded %s: %.3fx, target under %.2fx", median(with), median(without), ratio, atMost)
	if ratio >= atMost {
		t.Error("the target is missed")
	}
}

func recorderOf(t *testing.T, p *harness.Project) proc.ID {
	id, running := proc.Daemon(filepath.Join(recorder.Dir(filesOf(p)), "recorder")).Running()
	if !running {
		t.Fatal("the recorder does not run")
	}
	return id
}

// watchMemory samples a process's resident size until peak is called, which returns it in bytes.
func watchMemory(t *testing.T, id proc.ID) (peak func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	result := make(chan int, 1)
	go func() {
		most := 0
		for proc.Sleep(ctx, 200*time.Millisecond) == nil {
			text, _ := proc.Output(proc.Command(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(id.PID)))
			kibibytes, _ := strconv.Atoi(strings.TrimSpace(string(text)))
			most = max(most, kibibytes<<10)
		}
		result <- most
	}()
	return func() int {
		cancel()
		most := <-result
		if most == 0 || !id.Alive() {
			t.Fatal("the process could not be measured to the end")
		}
		return most
	}
}
