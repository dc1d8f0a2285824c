package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
	"github.com/ctrldev/ctrldev/internal/trace/recorder"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

const (
	// lookAgain is how often a sample that is not ready is judged.
	lookAgain = 500 * time.Millisecond
	// longestWait, in longest silences, ends the wait for a sample that keeps changing.
	longestWait = 4
	// settledFor spares the judgement its own wait for calm: the writes are known to have stopped.
	settledFor  = 3 * time.Second
	judgedLines = 500
)

// approach is what the first undisturbed run has shown of the sample's way to readiness.
type approach struct {
	seen, arrives bool
	// silence is the longest after which there was more progress, as from a RequeueAfter.
	silence time.Duration
}

// lack is a sample's want of what this cluster cannot give, with how its wait stood when that began.
type lack struct {
	of                      readiness.Need
	since, changed, silence time.Duration
}

// verdictNow is the shared judgement of the sample, from the cluster, this case's requests and the manager's log.
func (t *trial) verdictNow(ctx context.Context) (readiness.Verdict, error) {
	var log strings.Builder
	if err := t.throwaway.Manager.Logs(ctx, &log, false); err != nil {
		return readiness.Verdict{}, err
	}
	masker := t.world.masker()
	entries := slices.Concat(t.journal.all(), t.observer.watchEntries(t.sample), recorder.LogEntries(proc.LastLines(log.String(), judgedLines), masker))
	slices.SortStableFunc(entries, func(a, b trace.Entry) int { return a.Time.Compare(b.Time) })
	var history readiness.History
	for _, entry := range entries {
		history.Add(entry)
	}
	world, err := readiness.Survey(ctx, t.client, []trace.Ref{t.sample.ref()}, &history, readiness.Circumstances{
		Now: time.Now().Add(settledFor), SimulatedPods: true, Grants: workspace.RBACStyle(t.throwaway.Files),
	})
	if err != nil {
		return readiness.Verdict{}, fmt.Errorf("looking whether %s is ready: %w", t.sample.ref(), err)
	}
	verdict := world.Judge(t.sample.ref())
	verdict.Cause, verdict.Hint = masker.Text(verdict.Cause), masker.Known(verdict.Hint)
	if _, exists := t.live(); !exists {
		// A sample that stands for a task may be deleted once that is done.
		return readiness.Verdict{State: readiness.Ready}, nil
	}
	return verdict, nil
}

// awaited is false of a sample that is ready, and of one that a manager may only read.
func (t *trial) awaited(v readiness.Verdict) bool {
	return v.State != readiness.Ready && (!v.Untouched || t.sample.declaresReadiness())
}

func (s *sample) declaresReadiness() bool {
	fields := schemaAt(s.schema, []string{"status"}).Properties
	return slices.ContainsFunc([]string{"conditions", "phase", "state", "ready"}, func(name string) bool {
		_, declared := fields[name]
		return declared
	})
}

// longestSilence is how long nothing may change before a sample that is not ready is given up.
// Only the first run has to find that out.
func (t *trial) longestSilence() time.Duration {
	switch _, waived := t.waiver(becomesReady, t.sample); {
	case t.approach.seen && !t.approach.arrives:
		return t.approach.silence * 3 / 2
	case t.approach.seen, waived:
		return max(t.patience, t.approach.silence*3/2)
	default:
		return 3*t.patience + t.settleTime
	}
}

// awaitReady gives a sample whose writes have paused the time to become ready. It reports whether anything changed meanwhile.
func (t *trial) awaitReady(ctx context.Context, quiet time.Duration) (moved bool, err error) {
	c, limit := t.newClock(), t.longestSilence()
	changes, changed, silence := t.world.activity(), -quiet, time.Duration(0)
	var lack lack
	for {
		if t.verdict, err = t.verdictNow(ctx); err != nil {
			return false, err
		}
		if !t.awaited(t.verdict) || c.spent-changed >= limit {
			break
		}
		if t.verdict.Needs != lack.of {
			lack.of, lack.since, lack.changed, lack.silence = t.verdict.Needs, c.spent, changed, silence
		} else if lack.of != "" && c.spent-lack.since >= t.patience {
			// Whatever has changed since was only its retries.
			changed, silence = lack.changed, lack.silence
			break
		}
		if c.spent > longestWait*limit {
			// What keeps changing and gets nowhere is not worth waiting for again.
			changed, silence = 0, 0
			break
		}
		t.waiting(t.verdict)
		for due := c.spent + lookAgain; c.spent < due; {
			if err := c.tick(ctx); err != nil {
				return false, err
			}
			if now := t.world.activity(); now != changes {
				moved, changes, changed, silence = true, now, c.spent, max(silence, c.spent-changed)
			}
		}
	}
	if !t.approach.seen {
		if !t.awaited(t.verdict) {
			silence = max(silence, longestPause(t.journal.all()))
		}
		t.approach = approach{seen: true, arrives: !t.awaited(t.verdict), silence: silence}
		// Every case has to go the same way.
		t.patience = max(t.patience, silence*3/2, changed/2)
	}
	return moved, nil
}

// longestPause between writes is by the wall clock, as a RequeueAfter is. The clock of a busy machine makes one seem shorter than it will be later.
func longestPause(entries []trace.Entry) (longest time.Duration) {
	var last time.Time
	for _, entry := range entries {
		if entry.Request == nil || !entry.Request.Outcome.Altered() {
			continue
		}
		if !last.IsZero() {
			longest = max(longest, entry.Time.Sub(last))
		}
		last = entry.Time
	}
	return longest
}

// readyResult judges the last undisturbed run.
func (t *trial) readyResult() Result {
	result := Result{Property: becomesReady, Outcome: NotApplicable}
	switch v := t.verdict; {
	case t.sample == nil:
		result.Reason = string(noSample)
	case t.unready != nil:
		result.Outcome, result.Reason, result.Cases = Failed, t.unready.summary, 1
		result.Failure = failureOf(t.unready, t.selectorOf(becomesReady, ""))
		result.Failure.Next = slices.DeleteFunc([]string{adviceOn(v), "if it waits for what this cluster cannot give, waive `becomes-ready` under check.waive in ctrldev.yaml"},
			func(step string) bool { return step == "" })
	case v.Untouched:
		result.Reason = "its kind has no condition or phase, and the manager has written and logged nothing for it"
	case !v.HasReadiness:
		result.Reason = "it has no condition or workload that says when it is ready"
	default:
		result.Outcome, result.Cases = Passed, 1
		if !t.approach.arrives {
			result.Warnings = []string{"it became ready in only one of two undisturbed runs"}
		}
	}
	return result
}

// adviceOn leaves out the hints that are about a cluster which the user can look into: this one will be gone.
func adviceOn(v readiness.Verdict) string {
	if strings.Contains(v.Hint, "`ctrldev ") {
		return "`ctrldev up --ready` shows whether it gets further on the project's own cluster"
	}
	return v.Hint
}

// noteEndState keeps what the report shows of an undisturbed run that has ended.
func (t *trial) noteEndState() {
	masker := t.world.masker()
	t.endState, t.unready = t.describeEndState(masker), nil
	if t.awaited(t.verdict) {
		t.unready = &violation{summary: "it never becomes ready: " + t.verdict.Cause}
		t.unready.trace = t.unready.shortest(t.journal.all())
		t.unready.conceal(masker)
	}
}
