package web

import (
	"net/url"
	"slices"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// logRow is a line of the manager's log. It comes from the recording, where the values of Secrets are masked.
type logRow struct {
	ID   int       `json:"id"`
	Time time.Time `json:"time"`
	logLine
	// Count is how often the line came in a row.
	Count int       `json:"count"`
	Began time.Time `json:"began"`

	// text is the line in lower case, to search in.
	text string
}

func (row logRow) began() time.Time { return row.Began }

type logLine struct {
	Level      string    `json:"level,omitempty"`
	Controller string    `json:"controller,omitempty"`
	Object     reference `json:"object,omitzero"`
	Message    string    `json:"message"`
}

// appendLog adds a log entry to rows, or counts it if it repeats the last one.
func appendLog(rows []logRow, id int, e trace.Entry) []logRow {
	line := logLine{Level: e.Log.Level, Controller: e.Log.Controller, Object: e.Object.Ref, Message: e.Log.Message}
	text := searchable(e.Time, line.Object, line.Level, line.Controller, line.Message, e.Log.ReconcileID)
	if last := len(rows) - 1; last >= 0 && rows[last].logLine == line {
		rows[last].Time, rows[last].Count = e.Time, rows[last].Count+1
		rows[last].text = text
		return rows
	}
	return appendKept(rows, logRow{ID: id, Time: e.Time, logLine: line, Count: 1, Began: e.Time, text: text})
}

func (t *timelines) logView(query url.Values) feedView[logRow] {
	levels := []string{"debug", "info", "warn", "error"}
	lowest, search := slices.Index(levels, query.Get("show")), searchIn(query)
	return viewOf(t, query, func(s *strand) []logRow { return s.log }, func(row *logRow) bool {
		// A line without a level may be a panic.
		return (row.Level == "" || slices.Index(levels, row.Level) >= lowest) && mentions(row.text, search)
	})
}
