package trace

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ctrldev/ctrldev/internal/term"
)

// How much of a message and of a value is shown, in characters.
const (
	messageLimit = 600
	valueLimit   = 100
	shortID      = 8
)

// Summary is the entry on one line, without its time and its changes. A terminal obeys nothing in it.
func (e Entry) Summary() string {
	who, what := e.columns()
	return strings.TrimSpace(who + " " + what)
}

// columns returns who speaks in the entry, and what there is to say.
func (e Entry) columns() (who, what string) {
	subject := e.Object.String()
	switch {
	case e.Request != nil:
		who, what = e.Request.Actor, e.describeRequest()
	case e.Event != nil:
		who, what = "event", fmt.Sprintf("%s: %s %s: %s", subject, e.Event.Type, e.Event.Reason, e.Event.Message)
		if e.Event.Count > 1 {
			what += fmt.Sprintf(" (%d times)", e.Event.Count)
		}
	case e.Log != nil:
		who = strings.TrimSpace(cmp.Or(e.ManagerName, "log") + " " + e.Log.ReconcileID[:min(shortID, len(e.Log.ReconcileID))])
		what = strings.TrimSpace(strings.ToUpper(e.Log.Level) + " " + e.Log.Message)
		if subject != "" {
			what = subject + ": " + what
		}
	case e.Notice != nil:
		what = e.Notice.Message
	}
	return term.Shorten(who, valueLimit), term.Shorten(what, messageLimit)
}

func (e Entry) describeRequest() string {
	r, target := e.Request, e.Object.Ref
	target.Kind = cmp.Or(target.Kind, e.Object.Resource)
	if r.Subresource != "" {
		target.Kind += "/" + r.Subresource
	}
	text := r.Verb + " " + cmp.Or(r.URL, target.String())
	if target.Name == "" && target.Namespace != "" {
		text = r.Verb + " " + target.Kind + " in " + target.Namespace
	}
	if r.DryRun {
		text += " (dry run)"
	}
	switch {
	case r.Outcome.Failure():
		return strings.TrimSuffix(fmt.Sprintf("%s: %s (%d): %s", text, r.Outcome, r.Code, r.Message), ": ")
	case r.Outcome == Unchanged:
		return text + ": changed nothing"
	case r.Outcome == Deleting:
		return text + ": marked for deletion"
	case r.Outcome == Created && r.Verb != "create", r.Outcome == Deleted && !strings.HasPrefix(r.Verb, "delete"):
		return text + ": " + string(r.Outcome)
	case r.Outcome == Changed && len(r.Changes) == 0:
		return text + ": changed only who manages its fields"
	}
	return text
}

// String is "+ path: new", "- path: old" or "~ path: old → new". A terminal obeys nothing in it.
func (c Change) String() string {
	path := term.Shorten(c.Path, messageLimit)
	switch c = c.fromDifference(valueLimit); {
	case c.Old == nil:
		return "+ " + path + ": " + showValue(c.New)
	case c.New == nil:
		return "- " + path + ": " + showValue(c.Old)
	default:
		return "~ " + path + ": " + showValue(c.Old) + " → " + showValue(c.New)
	}
}

// Clip cuts both values to about limit characters. Of two long strings it keeps the part where they start to differ.
func (c Change) Clip(limit int) Change {
	c = c.fromDifference(limit)
	c.Old, c.New = clip(c.Old, limit), clip(c.New, limit)
	return c
}

func (c Change) fromDifference(limit int) Change {
	oldText, _ := c.Old.(string)
	newText, _ := c.New.(string)
	if max(len(oldText), len(newText)) > limit {
		was, is := []rune(oldText), []rune(newText)
		same := 0
		for same < min(len(was), len(is)) && was[same] == is[same] {
			same++
		}
		if skip := same - limit/4; skip > 0 {
			c.Old, c.New = "…"+string(was[skip:]), "…"+string(is[skip:])
		}
	}
	return c
}

func clip(value any, limit int) any {
	var text string
	switch value := value.(type) {
	case string:
		text = value
	case []any, map[string]any:
		text = ValueText(value)
	}
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return value
}

func showValue(value any) string { return term.Shorten(ValueText(value), valueLimit) }

// ValueText is the old or the new value of a Change as JSON.
func ValueText(value any) string {
	var text strings.Builder
	if err := NewEncoder(&text).Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
