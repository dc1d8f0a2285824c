package check

import (
	"fmt"
	"strings"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

const (
	lineLimit = 600
	// How many objects that differ are shown, and how many fields of each.
	shownObjects, shownFields = 6, 6
	shownWarnings             = 12
)

// Text returns a table for each sample, then each failure's explanation, then the verdict.
func (r *Report) Text(palette term.Palette) string {
	var tables, failures, unready strings.Builder
	warnings := 0
	counts := map[Outcome]int{}
	for _, sample := range r.Samples {
		fmt.Fprintf(&tables, "%s\n", palette.Paint(term.Bold, sample.title()))
		for _, result := range sample.Results {
			counts[result.Outcome]++
			warnings += len(result.Warnings)
			tables.WriteString(result.row(palette) + result.warningLines(palette, "      ", shownWarnings))
			if result.Failure != nil {
				heading := fmt.Sprintf("✗ %s, %s: %s", sample.title(), result.Property, term.Shorten(result.Reason, lineLimit))
				fmt.Fprintf(&failures, "%s\n%s\n\n", palette.Paint(term.Red, heading), proc.Indent(result.Failure.text(palette)))
			}
		}
		for line := range strings.Lines(sample.EndState.text() + scaleText(sample.Scale)) {
			tables.WriteString("  " + line)
		}
		tables.WriteString("\n")
		if end := sample.EndState; end != nil && end.State == readiness.Stuck {
			unready.WriteString(palette.Paint(term.Yellow, sample.title()+" never became ready, so it was checked only as far as it got.") + "\n")
		}
	}
	var verdict []string
	for _, outcome := range []Outcome{Failed, Passed, NotApplicable, Waived} {
		if counts[outcome] > 0 {
			verdict = append(verdict, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	if warnings == 1 {
		verdict = append(verdict, "1 warning")
	} else if warnings > 1 {
		verdict = append(verdict, fmt.Sprint(warnings, " warnings"))
	}
	return fmt.Sprintf("%s%s%s.\n%s%s\n", &tables, &failures, palette.Paint(term.Bold, strings.Join(verdict, ", ")), &unready, r.Scope)
}

func (r Result) warningLines(palette term.Palette, indent string, most int) string {
	var out strings.Builder
	for _, warning := range r.Warnings[:min(len(r.Warnings), most)] {
		fmt.Fprintf(&out, "%s%s %s\n", indent, palette.Paint(term.Yellow, "warning:"), term.Shorten(warning, lineLimit))
	}
	if more := len(r.Warnings) - most; more > 0 {
		fmt.Fprintf(&out, "%s… and %d more, which -o json has\n", indent, more)
	}
	return out.String()
}

func (r Result) row(palette term.Palette) string {
	mark, colour, detail := "-", term.Dim, term.Shorten(r.Reason, lineLimit)
	switch r.Outcome {
	case Passed:
		if mark, colour = "✓", term.Green; r.Cases > 1 {
			detail = fmt.Sprint(r.Cases, " cases")
		}
	case Failed:
		mark, colour = "✗", term.Red
	case NotApplicable, Waived:
	}
	outcome := string(r.Outcome)
	if detail != "" {
		outcome += ": " + detail
	}
	return fmt.Sprintf("  %s %-*s  %s\n", palette.Paint(colour, mark), len(survivesAPIErrors), r.Property, outcome)
}

func (f *Failure) text(palette term.Palette) string {
	var out strings.Builder
	printer := trace.Printer{To: &out, Palette: palette}
	for _, entry := range f.Trace {
		_ = printer.Print(entry) // a Builder takes everything
	}
	for _, d := range f.Differences[:min(len(f.Differences), shownObjects)] {
		problem := map[endstate.Problem]string{
			endstate.Missing: "is missing", endstate.Extra: "should not be there", endstate.Differs: "differs (expected → found)",
			changed: "changes (before → after)", replaced: "is deleted and made anew", removed: "is deleted",
		}[d.Problem]
		fmt.Fprintf(&out, "%s %s\n", term.Shorten(d.Object.String(), lineLimit), problem)
		for _, change := range d.Changes[:min(len(d.Changes), shownFields)] {
			fmt.Fprintf(&out, "  %s\n", change)
		}
		if more := len(d.Changes) - shownFields; more > 0 {
			fmt.Fprintf(&out, "  … and %d more\n", more)
		}
	}
	if more := len(f.Differences) - shownObjects; more > 0 {
		fmt.Fprintf(&out, "… and %d more objects\n", more)
	}
	for _, change := range f.CRDChanges {
		fmt.Fprintf(&out, "%s\n", term.Shorten(change.String(), lineLimit))
	}
	for line := range strings.Lines(f.Output) {
		fmt.Fprintf(&out, "| %s\n", term.Shorten(strings.TrimSuffix(line, "\n"), lineLimit))
	}
	for _, marker := range f.Markers {
		fmt.Fprintf(&out, "%s %s\n", palette.Paint(term.Cyan, "add:"), marker)
	}
	for _, step := range f.Next {
		fmt.Fprintf(&out, "%s %s\n", palette.Paint(term.Cyan, "next:"), term.Shorten(step, lineLimit))
	}
	if f.Repeat != "" {
		fmt.Fprintf(&out, "%s %s\n", palette.Paint(term.Cyan, "repeat:"), f.Repeat)
	}
	return out.String()
}
