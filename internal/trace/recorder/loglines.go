package recorder

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/logs"
	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// openReconciles is how many reconciles are remembered for their lines that name no object.
const openReconciles = 1000

// logLines turns the manager's output into entries.
type logLines struct {
	// manager is empty for the main one.
	manager string
	objects *recent[string, trace.Ref]
	// last is the latest line that had a time, and count is how many lines there have been at that time.
	last  logs.Line
	count int
}

func newLogLines() *logLines {
	return &logLines{objects: newRecent[string](openReconciles, func(trace.Ref) int { return 1 })}
}

// LogEntries reads output of a manager that no recorder follows.
func LogEntries(output string, masker *mask.Masker) (entries []trace.Entry) {
	lines, now := newLogLines(), time.Now()
	for line := range strings.Lines(output) {
		if e, ok := lines.entry(strings.TrimRight(line, "\r\n"), now, masker); ok {
			entries = append(entries, e)
		}
	}
	return entries
}

func (l *logLines) entry(text string, arrived time.Time, masker *mask.Masker) (e trace.Entry, ok bool) {
	if logs.IsFrame(text) {
		return e, false
	}
	line := logs.Parse(text)
	if line.Time.After(l.last.Time) || line.Time.IsZero() && line.Clock != "" && line.Clock != l.last.Clock {
		l.last, l.count = line, 0
	}
	l.count++
	// The ID is the same when the log is read again, and tells nothing of what the line says.
	e.ID = fmt.Sprintf("log%s-%s-%d-%d", l.manager, cmp.Or(stamp(l.last.Time), l.last.Clock), l.count, len(text))
	e.Time, e.ManagerName = moment(line.Time, arrived), l.manager

	// Without a kind or a namespace, a name is whatever the program calls so.
	if line.Name != "" && line.Kind+line.Namespace != "" {
		e.Object.Ref = trace.Ref{Group: line.Group, Kind: line.Kind, Namespace: line.Namespace, Name: line.Name}
	}
	if id := line.ReconcileID; id != "" {
		// The first line of a reconcile speaks for all, as a later one may name a child instead.
		e.Object.Ref = cmp.Or(l.objects.get(id), e.Object.Ref)
		l.objects.put(id, e.Object.Ref)
	}
	if e.Object.Kind == "" {
		e.Object.Namespace, e.Object.Name = masker.Known(e.Object.Namespace), masker.Known(e.Object.Name)
	}

	// Parsing cuts long values, so the masking comes first.
	if masked := masker.Text(text); masked != text {
		line = logs.Parse(masked)
	}
	message := line.Message
	if line.Error != "" {
		message = strings.TrimPrefix(message+": "+line.Error, ": ")
	}
	if e.Object.Name == "" && line.Name != "" {
		message += " name=" + line.Name
	}
	message = term.Shorten(masker.Known(strings.TrimSpace(message+" "+line.Details)), messageLimit)
	e.Log = &trace.Log{Level: line.Level, Controller: line.Controller, ReconcileID: line.ReconcileID, Message: message}
	return e, true
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return fmt.Sprint(t.UnixMilli())
}

// moment is when a line was written. Most loggers give whole seconds, within which its arrival is the better guess.
func moment(logged, arrived time.Time) time.Time {
	switch last := logged.Add(time.Second - time.Millisecond); {
	case logged.IsZero(), logged.Nanosecond() == 0 && arrived.After(logged) && arrived.Before(last):
		return arrived.UTC().Truncate(time.Microsecond)
	case logged.Nanosecond() == 0 && arrived.After(last):
		return last.UTC()
	default:
		return logged.UTC()
	}
}
