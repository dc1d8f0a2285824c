package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

const (
	// A session judges at most once in judgeInterval, and when nothing is recorded, once in idleInterval.
	judgeInterval, idleInterval = time.Second, 10 * time.Second
	// awaitInterval is for a user who is waiting.
	awaitInterval = 400 * time.Millisecond
	// steadyFor is how long a verdict must hold to be believed: the recording lags, and a first status may be hasty.
	steadyFor = time.Second
)

// watch calls see with fresh verdicts until ctx ends, or see returns false. With idle, it looks less often while nothing is recorded.
func (j *judge) watch(ctx context.Context, interval, idle time.Duration, see func(Status, error) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer cancel()
	recording, err := j.Recording(ctx)
	if err != nil {
		return err
	}
	var lastEntry atomic.Int64
	lastEntry.Store(time.Now().UnixNano())
	following.Go(func() {
		err := recording.Read(ctx, trace.Query{Last: recentEntries, Follow: true}, func(e trace.Entry) error {
			lastEntry.Store(time.Now().UnixNano())
			return j.remember(e)
		})
		if ctx.Err() == nil {
			j.UI.Debugf("The samples are judged without the recording: %v", err)
		}
	})
	for judged := time.Now().Add(-idle); ; {
		// A verdict may ripen for some seconds after the last entry.
		if quiet := time.Since(time.Unix(0, lastEntry.Load())); quiet < idle/2 || time.Since(judged) >= idle {
			judged = time.Now()
			status, err := j.Status(ctx)
			if err == nil {
				status.Samples, err = j.judge(ctx, status)
			}
			if ctx.Err() == nil && !see(status, err) {
				return nil
			}
		}
		if err := proc.Sleep(ctx, interval); err != nil {
			return err
		}
	}
}

// AwaitSamples waits until every sample is ready, and returns the last verdicts. Its error gives the cause for each that is not.
// One that is stuck is waited for too, since it may recover.
func (w *Workspace) AwaitSamples(ctx context.Context, limit time.Duration) ([]Sample, error) {
	j, err := w.newJudge()
	if err != nil {
		return nil, err
	}
	step := w.UI.Step("Waiting for the samples")
	defer step.Close()
	var last Status
	var lastErr error
	news := newNews(w.UI)
	began, unsettled := time.Now(), time.Now()
	err = j.watch(ctx, awaitInterval, 0, func(status Status, err error) bool {
		waiting := slices.IndexFunc(status.Samples, func(s Sample) bool { return s.State != readiness.Ready && !s.absent })
		if lastErr = err; err == nil {
			last = status
			news.tell(slices.DeleteFunc(slices.Clone(status.Samples), func(s Sample) bool { return s.State == readiness.Ready }), time.Now())
		}
		if waiting >= 0 {
			step.Update("%s", status.Samples[waiting])
		}
		if err != nil || waiting >= 0 || !managerReady(status) {
			unsettled = time.Now()
		}
		return time.Since(unsettled) < steadyFor && time.Since(began) < limit
	})
	if err != nil {
		return last.Samples, err
	} else if lastErr != nil {
		return last.Samples, failure.Hint(fmt.Errorf("the state of the samples is not known: %w", lastErr), "see `ctrldev status`")
	} else if err := notReady(last, time.Since(began)); err != nil {
		return last.Samples, err
	}
	if len(last.Samples) == 0 {
		w.UI.Warnf("There is no sample to wait for, so nothing shows that the operator works; --samples names some.")
	} else {
		step.Done("Every sample is ready")
	}
	return last.Samples, nil
}

func managerReady(status Status) bool {
	return status.Manager != nil && status.Manager.State == manager.Ready &&
		!slices.ContainsFunc(status.others(), func(other manager.Status) bool { return other.State != manager.Ready })
}

func notReady(status Status, waited time.Duration) error {
	var causes []string
	for _, sample := range status.Samples {
		if sample.State != readiness.Ready {
			causes = append(causes, sample.Report())
		}
	}
	switch {
	case len(causes) > 0:
		return fmt.Errorf("after %s, %d of %d samples are not ready:\n%s",
			waited.Round(time.Second), len(causes), len(status.Samples), proc.Indent(strings.Join(causes, "\n")))
	case !managerReady(status):
		return failure.Hint(errors.New("the manager is no longer ready"), "see `ctrldev status` and `ctrldev logs`")
	default:
		return nil
	}
}

// announceSamples prints a line whenever a sample becomes ready or stuck, until ctx ends.
func (w *Workspace) announceSamples(ctx context.Context) {
	j, err := w.newJudge()
	if err == nil {
		news := newNews(w.UI)
		err = j.watch(ctx, judgeInterval, idleInterval, func(status Status, err error) bool {
			// The session itself tells of a manager that has exited or is paused.
			if err == nil && managerReady(status) {
				news.tell(status.Samples, time.Now())
			}
			return true
		})
	}
	if ctx.Err() == nil {
		w.UI.Warnf("Samples that become stuck will go unnoticed: %v", err)
	}
}
