package rbac

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// Print writes the report for a terminal.
func (r *Report) Print(ui *term.UI) {
	r.printOwn(ui)
	for _, other := range r.Others {
		ui.Printf("\n")
		other.printOwn(ui)
	}
}

func (r *Report) printOwn(ui *term.UI) {
	heading := func(text string) { ui.Printf("\n%s\n", ui.OutColour.Paint(term.Bold, text)) }
	ui.Printf("Requests of %s, recorded since %s.\n", r.User, r.Since.Local().Format(time.DateTime))
	if r.Dropped {
		ui.Printf("A part of the recording was dropped.\n")
	}
	if len(r.Refused) == 0 {
		heading("Nothing was refused.")
	} else {
		heading("Refused")
	}
	for _, refusal := range r.Refused {
		text := fmt.Sprintf("%s (%d×, last at %s)", term.Shorten(Describe(refusal.Permission), lineLimit), refusal.Count, refusal.Last.Local().Format(time.TimeOnly))
		if refusal.GrantedSince {
			ui.Printf("  %s\n", ui.OutColour.Paint(term.Dim, text+": granted since"))
		} else {
			ui.Printf("  %s\n", ui.OutColour.Paint(term.Red, text))
		}
	}
	if len(r.Markers) > 0 {
		heading("Paste " + r.style.Place())
		ui.Printf("%s\n", strings.Join(r.Markers, "\n"))
	}

	if len(r.Unused) == 0 {
		heading("Every granted permission was used.")
		return
	}
	heading("Granted, and not used in what was observed")
	var rows strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	for i, u := range r.Unused {
		if i == 0 || u.Role != r.Unused[i-1].Role {
			_, _ = fmt.Fprintf(table, "  %s\n", term.Shorten(u.Role, lineLimit))
		}
		verbs := strings.Join(u.Verbs, ", ")
		if strings.HasSuffix(u.Resource, "/finalizers") {
			verbs += " (some clusters need this to set an owner reference)"
		}
		_, _ = fmt.Fprintf(table, "    %s\t%s\n", term.Shorten(u.subject(), lineLimit), term.Shorten(verbs, lineLimit))
	}
	_ = table.Flush()
	ui.Printf("%s", rows.String())
}

// Warning says that the manager was refused for lack of these permissions, and what to paste.
func (s Style) Warning(missing []trace.Permission) string {
	what := term.Shorten(Describe(missing[0]), lineLimit)
	if len(missing) > 1 {
		what += fmt.Sprintf(", and %d more", len(missing)-1)
	}
	return "the manager may not " + what + ". Paste " + s.Place() + ":\n" + strings.Join(s.Lines(missing), "\n")
}
