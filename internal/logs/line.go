package logs

import (
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/term"
)

// Line is what a Printer shows of an entry, in parts. Output of no known format has only a Message.
type Line struct {
	Clock      string `json:"clock,omitempty"`
	Level      string `json:"level,omitempty"`
	Controller string `json:"controller,omitempty"`
	Logger     string `json:"logger,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	Message    string `json:"message"`
	Error      string `json:"error,omitempty"`
	Details    string `json:"details,omitempty"`
	// Crash marks the lines of a panic.
	Crash bool `json:"crash,omitempty"`

	Group       string `json:"group,omitempty"`
	ReconcileID string `json:"reconcileID,omitempty"`
	// Time is zero if the line has no date.
	Time time.Time `json:"-"`
}

// NewSplitter returns a Printer that prints nothing and folds no repeats, but hands each line to sink.
func NewSplitter(sink func(Line)) *Printer { return &Printer{sink: sink} }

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
		Logger:     term.Shorten(e.logger, valueLimit),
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

// Passes reports whether a Printer with this filter would show line.
func (f Filter) Passes(line Line) bool {
	level, known := parseLevel(line.Level)
	return !known || f.passes(&entry{level: level, controller: line.Controller, kind: line.Kind, namespace: line.Namespace, name: line.Name})
}
