package logs

import (
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Filter selects log entries. An empty field selects all. Panics and lines of no known format always pass.
type Filter struct {
	// Level is the lowest one to show: debug, info, warn or error.
	Level string
	// Controller is a controller's name, in any case.
	Controller string
	// Object is NAME, NAMESPACE/NAME or KIND/NAME.
	Object string
}

// Validate reports a filter that could match nothing.
func (f Filter) Validate() error {
	if _, known := parseLevel(f.Level); f.Level != "" && !known {
		return failure.Usage("--level is %q; it takes debug, info, warn or error", f.Level)
	}
	if parts := strings.Split(f.Object, "/"); f.Object != "" && (len(parts) > 2 || slices.Contains(parts, "")) {
		return failure.Usage("--object is %q; it takes NAME, NAMESPACE/NAME or KIND/NAME", f.Object)
	}
	return nil
}

func (f Filter) passes(e *entry) bool {
	if lowest, known := parseLevel(f.Level); known && e.level < lowest {
		return false
	}
	if f.Controller != "" && !strings.EqualFold(f.Controller, e.controller) {
		return false
	}
	scope, name, scoped := strings.Cut(f.Object, "/")
	if !scoped {
		return f.Object == "" || f.Object == e.name
	}
	return name == e.name && (scope == e.namespace || strings.EqualFold(scope, e.kind))
}
