package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// valueLimit is how much of a changed value is shown, in characters.
const valueLimit = 400

// entryRow is an entry of a timeline, in the parts that the page draws.
type entryRow struct {
	ID   int       `json:"id"`
	Time time.Time `json:"time"`
	// Type is request, event, log or notice.
	Type    string `json:"type"`
	Actor   string `json:"actor,omitempty"`
	Manager bool   `json:"manager,omitempty"`
	// Builtin marks what Kubernetes's own controllers and nodes ask for.
	Builtin bool `json:"builtin,omitempty"`
	// Action is a request's verb, an Event's reason or a log line's level.
	Action  string      `json:"action,omitempty"`
	Object  reference   `json:"object,omitzero"`
	Aside   string      `json:"aside,omitempty"`
	Outcome string      `json:"outcome,omitempty"`
	Tone    tone        `json:"tone,omitempty"`
	Message string      `json:"message,omitempty"`
	Changes []changeRow `json:"changes,omitempty"`
	Omitted int         `json:"omitted,omitempty"`
	Trigger string      `json:"likelyTrigger,omitempty"`

	// text is all of it in lower case, to search in.
	text string
}

func (row entryRow) began() time.Time { return row.Time }

// changeRow holds its values as JSON text, because JavaScript would round large numbers.
type changeRow struct {
	Path string `json:"path"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

func rowOf(e trace.Entry) entryRow {
	row := entryRow{Time: e.Time, Object: e.Object.Ref}
	row.Object.Kind = cmp.Or(row.Object.Kind, e.Object.Resource)
	switch {
	case e.Request != nil:
		row.describeRequest(e.Request)
	case e.Event != nil:
		row.Type, row.Actor, row.Action, row.Message = "event", "event", e.Event.Reason, e.Event.Message
		if e.Event.Count > 1 {
			row.Aside = fmt.Sprintf("%d times", e.Event.Count)
		}
		if e.Event.Type == "Warning" {
			row.Outcome, row.Tone = "warning", pending
		}
	case e.Log != nil:
		row.Type, row.Actor, row.Action, row.Message = "log", cmp.Or(e.ManagerName, "log"), e.Log.Level, e.Log.Message
		row.Aside, _, _ = strings.Cut(e.Log.ReconcileID, "-")
		row.Tone = map[string]tone{"warn": pending, "error": bad}[e.Log.Level]
	case e.Notice != nil:
		row.Type, row.Message = "notice", e.Notice.Message
		row.Tone = noticeTone(e.Notice.Type)
	}

	words := []string{row.Actor, row.Action, row.Aside, row.Outcome, row.Message}
	if e.Trigger != nil {
		row.Trigger, words = e.Trigger.Message, append(words, "likely trigger", e.Trigger.Message)
	}
	if e.Log != nil {
		words = append(words, e.Log.ReconcileID)
	}
	for _, change := range row.Changes {
		words = append(words, change.Path, change.Old, change.New)
	}
	row.text = searchable(row.Time, row.Object, words...)
	return row
}

func noticeTone(notice trace.NoticeType) tone {
	return cmp.Or(map[trace.NoticeType]tone{trace.Settled: good, trace.HotLoop: bad}[notice], pending)
}

func (row *entryRow) describeRequest(r *trace.Request) {
	row.Type, row.Actor, row.Manager, row.Action = "request", r.Actor, r.Manager, r.Verb
	row.Aside, row.Message, row.Omitted = cmp.Or(r.Subresource, r.URL), r.Message, r.Omitted
	row.Builtin = r.ByCluster()
	if r.DryRun {
		row.Aside = strings.TrimSpace(row.Aside + " (dry run)")
	}
	switch {
	case r.Outcome == trace.Conflict && row.Builtin:
		// They retry, and no author can do anything about it.
		row.Outcome, row.Message = string(r.Outcome), ""
	case r.Outcome.Failure():
		row.Outcome, row.Tone = fmt.Sprintf("%s %d", r.Outcome, r.Code), bad
	case r.Outcome == trace.Unchanged:
		row.Outcome = "changed nothing"
	case r.Outcome == trace.Created:
		row.Outcome, row.Tone = string(r.Outcome), good
	case r.Outcome != trace.Changed:
		row.Outcome = string(r.Outcome)
	}
	for _, change := range r.Changes {
		change = change.Clip(valueLimit)
		row.Changes = append(row.Changes, changeRow{change.Path, valueText(change.Old), valueText(change.New)})
	}
	slices.SortStableFunc(row.Changes, func(a, b changeRow) int { return a.rank() - b.rank() })
}

// rank puts first what says most, because the page folds a long diff.
func (c changeRow) rank() int {
	switch {
	case strings.HasSuffix(c.Path, "Time"), strings.HasSuffix(c.Path, ".observedGeneration"):
		return 3
	case strings.HasPrefix(c.Path, "metadata."):
		return 2
	case strings.HasSuffix(c.Path, ".message"):
		return 1
	default:
		return 0
	}
}

// shows applies the page's choice of entries.
func (row *entryRow) shows(choice string) bool {
	switch choice {
	case "ours":
		return row.Type == "notice" || row.Type == "request" && !row.Builtin
	case "writes":
		return row.Type == "request"
	case "problems":
		return row.Tone == bad || row.Tone == pending
	default:
		return true
	}
}

func valueText(value any) string {
	if value == nil {
		return ""
	}
	return trace.ValueText(value)
}
