package logs

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/term"
)

// How much of a message, an error and any other value is shown, in characters.
const (
	messageLimit = 1000
	valueLimit   = 120
)

type level int

const (
	levelDebug level = iota
	levelInfo
	levelWarn
	levelError
)

func parseLevel(text string) (level, bool) {
	switch text = strings.ToLower(text); {
	case text == "debug", strings.HasPrefix(text, "level(-"), strings.HasPrefix(text, "debug+"), strings.HasPrefix(text, "debug-"):
		return levelDebug, true
	case text == "info":
		return levelInfo, true
	case text == "warn", text == "warning":
		return levelWarn, true
	case text == "error", text == "dpanic", text == "panic", text == "fatal":
		return levelError, true
	}
	return levelInfo, false
}

type field struct{ key, value string }

// entry is one log record, whatever its format was.
type entry struct {
	clock, logger, message, err string
	level                       level
	controller, kind            string
	namespace, name             string
	group, reconcileID          string
	// time is zero if the format has no date.
	time   time.Time
	fields []field
	// origin is the first frame of its stack trace that is not in a library.
	origin string
}

// adopt sorts fields into those that say who logged about what, those that add nothing to that, and the rest.
func (e *entry) adopt(fields []field) {
	for _, f := range fields {
		if f.key == "controllerKind" {
			e.kind = f.value
		}
	}
	for _, f := range fields {
		switch {
		case f.key == "controller" && e.controller == "":
			e.controller = f.value
		case f.key == "namespace" && (e.namespace == "" || e.namespace == f.value):
			e.namespace = f.value
		case f.key == "name" && (e.name == "" || e.name == f.value):
			e.name = f.value
		case f.key == "logger" && e.logger == "":
			e.logger = f.value
		case (f.key == "error" || f.key == "err") && e.err == "":
			e.err = f.value
		case f.key == "stacktrace":
			for line := range strings.Lines(f.value) {
				e.noteFrame(strings.TrimSuffix(line, "\n"))
			}
		case f.key == "webhookKind":
			e.kind = f.value
		case f.key == "controllerGroup", f.key == "webhookGroup":
			e.group = f.value
		case f.key == "reconcileID":
			e.reconcileID = f.value
		case slices.Contains([]string{"controllerKind", "requestID", "errorVerbose", "caller"}, f.key):
		case (f.key == e.kind || f.key == "object") && e.adoptObject(f.value):
		default:
			e.fields = append(e.fields, f)
		}
	}
	if e.name == "" && e.namespace != "" {
		e.fields = append(e.fields, field{"namespace", e.namespace})
	}
}

// adoptObject reads a reference to the entry's object, and reports false for anything else.
func (e *entry) adoptObject(value string) bool {
	var ref struct{ Name, Namespace string }
	if json.Unmarshal([]byte(value), &ref) != nil {
		var namespaced bool
		if ref.Namespace, ref.Name, namespaced = strings.Cut(value, "/"); !namespaced {
			ref.Namespace, ref.Name = "", value
		}
	}
	if ref.Name == "" || strings.ContainsAny(ref.Name, " {") || e.name != "" && e.name != ref.Name {
		return false
	}
	e.namespace, e.name = ref.Namespace, ref.Name
	return true
}

// text is the entry's line without its time, so that repeats are equal.
func (e *entry) text(palette term.Palette) string {
	label := [...]string{"DEBUG", "INFO ", "WARN ", "ERROR"}[e.level]
	words := []string{palette.Paint([...]term.Colour{term.Dim, term.Green, term.Yellow, term.Red}[e.level], label)}
	add := func(colour term.Colour, text string, limit int) {
		if text != "" {
			words = append(words, palette.Paint(colour, term.Shorten(text, limit)))
		}
	}
	if e.controller != "" {
		add(term.Cyan, e.controller, valueLimit)
	} else {
		add(term.Cyan, e.logger, valueLimit)
	}
	if e.name != "" {
		add(term.Bold, strings.TrimPrefix(e.namespace+"/"+e.name, "/"), valueLimit)
	}
	if message := term.Shorten(strings.TrimSpace(e.message), messageLimit); message != "" && e.err != "" {
		words = append(words, message+":")
	} else if message != "" {
		words = append(words, message)
	}
	add(term.Red, e.err, messageLimit)
	return strings.Join(append(words, e.details(palette)...), " ")
}

// details are the words that follow the entry's message and error.
func (e *entry) details(palette term.Palette) (words []string) {
	for _, f := range e.fields {
		value := term.Shorten(f.value, valueLimit)
		if value == "" || strings.Contains(value, " ") && !strings.ContainsAny(value[:1], "{[") {
			value = `"` + value + `"`
		}
		words = append(words, palette.Paint(term.Dim, term.Shorten(f.key, valueLimit)+"=")+value)
	}
	if e.origin != "" {
		words = append(words, palette.Paint(term.Dim, term.Shorten("at "+e.origin, valueLimit)))
	}
	return words
}

// readTime takes the entry's time in one of zap's encodings, and reports false for anything else.
func (e *entry) readTime(text string) (ok bool) {
	if e.time, ok = parseTime(text); ok {
		e.clock = e.time.Local().Format(time.TimeOnly)
	}
	return ok
}

func parseTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05.999999999Z0700"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	epoch, err := strconv.ParseFloat(text, 64)
	if err != nil || !(epoch > 1e9 && epoch < 1e19) {
		return time.Time{}, false
	}
	// Milliseconds and nanoseconds.
	for epoch > 1e11 {
		epoch /= 1000
	}
	return time.UnixMicro(int64(epoch * 1e6)), true
}
