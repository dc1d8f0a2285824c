package web

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

const (
	// judgedEntries is how far back a page that has just been opened reads the recording.
	judgedEntries = 50_000
	// keptWords is how many of the manager's lines are kept to explain an exit.
	keptWords = 2000
	// An exit's cause is sought from so long before it. Lines without a time are placed by their arrival, which comes later.
	wordsBefore, wordsAfter = 10 * time.Second, 1500 * time.Millisecond
	shownWords              = 3
)

// incidents follows the recording for what goes wrong. All that it holds was masked when it was recorded.
type incidents struct {
	past   readiness.History
	grants rbac.Style

	mu sync.Mutex
	// refusals has the last one that each set of markers would mend, and loops the loop of each object.
	refusals map[string]trace.Entry
	loops    map[reference]*loop
	// words are the lines that are errors, or of no known format.
	words []trace.Entry
	// exit is the last that has been explained, by cause.
	exit  manager.Exit
	cause []string
	// process is where the manager was at the time looked.
	process string
	looked  time.Time
}

// loop is the notice of a hot loop, and when it was last seen to go on.
type loop struct {
	trace.Entry
	last time.Time
}

// follow returns when ctx ends.
func (in *incidents) follow(ctx context.Context, recording *trace.Recording) {
	// The judgement takes the watches that it hears of for all that there are, so it gets none from a recording that was cut.
	var watches []trace.Entry
	addWatch := func(e trace.Entry) { watches = append(watches, e) }
	query := trace.Query{Last: judgedEntries, Follow: true, Routine: true, CaughtUp: func(cut bool) {
		if addWatch = in.past.Add; cut {
			addWatch = func(trace.Entry) {}
		}
		for _, e := range watches {
			addWatch(e)
		}
	}}
	// The timeline reads the same files, and shows what is wrong with them.
	_ = recording.Read(ctx, query, func(e trace.Entry) error {
		if r := e.Request; r != nil && r.Outcome == trace.Routine && r.Verb == "watch" {
			addWatch(e)
		} else {
			in.add(e)
		}
		return nil
	})
}

func (in *incidents) add(e trace.Entry) {
	in.past.Add(e)
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.loops == nil {
		in.loops, in.refusals = map[reference]*loop{}, map[string]trace.Entry{}
	}
	switch r := e.Request; {
	case r != nil && r.Manager && len(r.Missing) > 0:
		in.refusals[fmt.Sprint(rbac.Markers(r.Missing))] = e
	case r != nil && r.Manager && r.Outcome != trace.Routine:
		if l := in.loops[e.Object.Ref]; l != nil && e.Time.Sub(l.last) > trace.LoopWindow {
			delete(in.loops, e.Object.Ref)
		} else if l != nil && l.takes(r) {
			l.last = e.Time
		}
	case e.Notice != nil && e.Notice.Type == trace.HotLoop:
		in.loops[e.Object.Ref] = &loop{e, e.Time}
	case e.Log != nil && (e.Log.Level == "" || e.Log.Level == "error") && e.Log.Message != "":
		in.words = append(in.words[max(0, len(in.words)+1-keptWords):], e)
	}
}

// takes reports whether a write is one more turn of the loop.
func (l *loop) takes(r *trace.Request) bool {
	return len(l.Notice.Fields) == 0 || slices.ContainsFunc(r.Changes, func(c trace.Change) bool { return slices.Contains(l.Notice.Fields, c.Path) })
}

// noteManager drops what an earlier process did, since a new one may run other code. One that has exited does not.
func (in *incidents) noteManager(status *manager.Status, now time.Time) {
	if status == nil || status.Where == "" {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.process != "" && status.Where != in.process && status.LastExit.How == "" {
		maps.DeleteFunc(in.refusals, func(_ string, e trace.Entry) bool { return e.Time.Before(in.looked) })
	}
	// The status is itself up to one look old.
	in.process, in.looked = status.Where, now.Add(-lookPeriod)
}

// forgive drops the refusals of what is allowed by now.
func (in *incidents) forgive(allowed func(trace.Permission) bool) {
	in.mu.Lock()
	refusals := maps.Clone(in.refusals)
	in.mu.Unlock()
	for markers, e := range refusals {
		if time.Since(e.Time) > refusalLife || !slices.ContainsFunc(e.Request.Missing, func(p trace.Permission) bool { return !allowed(p) }) {
			in.mu.Lock()
			delete(in.refusals, markers)
			in.mu.Unlock()
		}
	}
}

// explain returns the lines that are most likely to say why the manager ended.
func (in *incidents) explain(exit manager.Exit) []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	at := exit.At
	if at.IsZero() && len(in.words) > 0 {
		at = in.words[len(in.words)-1].Time
	}
	var lines []string
	for _, e := range in.words {
		if e.Time.After(at.Add(-wordsBefore)) && e.Time.Before(at.Add(wordsAfter)) {
			lines = append(lines, e.Log.Message)
		}
	}
	lines = slices.Compact(lines)
	from, to := max(0, len(lines)-shownWords), len(lines)
	for i, line := range lines {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || strings.HasPrefix(line, "flag provided but not defined") {
			from, to = i, i+1
		}
	}
	// The next process may say so much that those lines are lost.
	if len(lines) > 0 || exit.How != in.exit.How || !exit.At.Equal(in.exit.At) {
		in.exit, in.cause = exit, lines[from:to]
	}
	return in.cause
}
