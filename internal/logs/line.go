package logs

import (
	"strings"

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
}

// NewSplitter returns a Printer that prints nothing and folds no repeats, but hands each line to sink.
func NewSplitter(sink func(Line)) *Printer { return &Printer{sink: sink} }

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
	}
}

// Passes reports whether a Printer with this filter would show line.
func (f Filter) Passes(line Line) bool {
	level, known := parseLevel(line.Level)
	return !known || f.passes(&entry{level: level, controller: line.Controller, kind: line.Kind, namespace: line.Namespace, name: line.Name})
}
