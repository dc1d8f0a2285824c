package trace

import (
	"fmt"
	"io"
	"strings"

	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	clockLayout = "15:04:05.000"
	actorWidth  = 22
	// How many changes are shown of an object that is new, and of any other.
	shownOfCreated, shownOfChanged = 6, 12
)

// Printer writes entries for a terminal.
type Printer struct {
	To      io.Writer
	Palette term.Palette
	// AllChanges shows every stored change of a write, however many.
	AllChanges bool
}

// Print writes the entry's line, with its likely trigger above it and its changes below.
func (p Printer) Print(e Entry) error {
	var out strings.Builder
	indent := strings.Repeat(" ", len(clockLayout)+2)
	if e.Trigger != nil {
		out.WriteString(indent + p.Palette.Paint(term.Cyan, "↳ reconcile, likely trigger: "+term.Shorten(e.Trigger.Message, messageLimit)) + "\n")
	}
	who, what := e.columns()
	if e.Notice != nil {
		who = "--"
	}
	who = fmt.Sprintf("%-*s", actorWidth, who)
	if e.Request != nil && e.Request.Manager {
		who = p.Palette.Paint(term.Bold, who)
	}
	if colour := e.colour(); colour != "" {
		what = p.Palette.Paint(colour, what)
	}
	fmt.Fprintf(&out, "%s  %s %s\n", p.Palette.Paint(term.Dim, e.Time.Local().Format(clockLayout)), who, what)

	if r := e.Request; r != nil {
		shown := len(r.Changes)
		if !p.AllChanges && r.Outcome == Created {
			shown = min(shown, shownOfCreated)
		} else if !p.AllChanges {
			shown = min(shown, shownOfChanged)
		}
		for _, change := range r.Changes[:shown] {
			text := change.String()
			colour := map[byte]term.Colour{'+': term.Green, '-': term.Red, '~': term.Yellow}[text[0]]
			out.WriteString(indent + "  " + p.Palette.Paint(colour, text[:1]) + text[1:] + "\n")
		}
		if more := len(r.Changes) - shown + r.Omitted; more > 0 {
			out.WriteString(indent + "  " + p.Palette.Paint(term.Dim, fmt.Sprintf("… and %d more", more)) + "\n")
		}
	}
	_, err := io.WriteString(p.To, out.String())
	return err
}

func (e Entry) colour() term.Colour {
	switch {
	case e.Request != nil && e.Request.Outcome.Failure(), e.Log != nil && e.Log.Level == "error":
		return term.Red
	case e.Notice != nil && e.Notice.Type == Settled:
		return term.Green
	case e.Notice != nil, e.Event != nil && e.Event.Type == "Warning":
		return term.Yellow
	case e.Request == nil, e.Request.Outcome == Unchanged:
		return term.Dim
	default:
		return ""
	}
}
