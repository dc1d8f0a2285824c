package trace

import (
	"fmt"
	"io"
	"strings"

	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	clockLayout = "15:04:05.000"
	actorWidth  = 24
	// How many changes are shown of a write by the cluster itself, of a new object, and of any other write.
	shownOfCluster, shownOfCreated, shownOfChanged = 3, 6, 12
)

// Printer writes entries for a terminal.
type Printer struct {
	To      io.Writer
	Palette term.Palette
	// Verbose shows every stored change of a write, and the entries that seldom matter.
	Verbose bool
}

// Print writes the entry's line, with its likely trigger above it and its changes below.
func (p Printer) Print(e Entry) error {
	if !p.Verbose && e.isMinor() {
		return nil
	}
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
		shown := min(len(r.Changes), p.changesShown(r))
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

func (p Printer) changesShown(r *Request) int {
	switch {
	case p.Verbose:
		return len(r.Changes)
	case r.ByCluster():
		return shownOfCluster
	case r.Outcome == Created:
		return shownOfCreated
	default:
		return shownOfChanged
	}
}

// isMinor is true of the cluster's own retries, and of what a manager says as it starts.
func (e Entry) isMinor() bool {
	if r := e.Request; r != nil {
		return r.ByCluster() && (r.Outcome == Conflict || r.Outcome == Unchanged)
	}
	return e.Log != nil && e.Object.Name == "" && e.Log.ReconcileID == "" && (e.Log.Level == "debug" || e.Log.Level == "info")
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
