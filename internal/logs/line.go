package logs

import (
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/term"
)

// Line is what a Printer shows of an entry, in parts. Output of no known format has only a Message.
type Line struct {
	Clock      string
	Level      string
	Controller string
	Kind       string
	Namespace  string
	Name       string
	Message    string
	Error      string
	Details    string

	Group       string
	ReconcileID string
	// Time is zero if the line has no date.
	Time time.Time
}

// Parse reads one line on its own, without the stack trace that may follow it.
func Parse(text string) Line {
	for _, parse := range []func(string) *entry{parseConsole, parseJSON, parseKlog} {
		if e := parse(text); e != nil {
			return e.line()
		}
	}
	return Line{Message: term.Shorten(text, messageLimit)}
}

// IsFrame reports whether a line is a part of a stack trace.
func IsFrame(text string) bool {
	return frameLocation.MatchString(text) || zapFunction.MatchString(text) || panicFunction.MatchString(text)
}

func (e *entry) line() Line {
	return Line{
		Clock:      e.clock,
		Level:      [...]string{"debug", "info", "warn", "error"}[e.level],
		Controller: term.Shorten(e.controller, valueLimit),
		Kind:       term.Shorten(e.kind, valueLimit),
		Namespace:  term.Shorten(e.namespace, messageLimit),
		Name:       term.Shorten(e.name, messageLimit),
		Message:    term.Shorten(strings.TrimSpace(e.message), messageLimit),
		Error:      term.Shorten(e.err, messageLimit),
		Details:    term.Shorten(strings.Join(e.details(false), " "), messageLimit),

		Group:       term.Shorten(e.group, messageLimit),
		ReconcileID: term.Shorten(e.reconcileID, valueLimit),
		Time:        e.time,
	}
}
