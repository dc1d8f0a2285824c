package logs

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/ctrldev/ctrldev/internal/term"
)

var (
	// zapFunction and frameLocation are the two lines of a frame in zap's stack traces.
	zapFunction   = regexp.MustCompile(`^[\w~-][^\s:]*\.[^\s:]+$`)
	frameLocation = regexp.MustCompile(`^\t(\S.*\.(?:go|s):\d+)(?: .*)?$`)

	panicFunction  = regexp.MustCompile(`^(\S+)\([^()]*\)$|^(created by \S+)`)
	packagePath    = regexp.MustCompile(`\S*/`)
	goroutineStart = regexp.MustCompile(`^goroutine \d+ .*\[.*\]:$`)
	// libraryFile matches the module cache, vendor, and the parts of the standard library that call a manager's code.
	libraryFile = regexp.MustCompile(`@v\d|/vendor/|(^|/src/)(runtime|net/http|sync|reflect|testing)/`)
)

// noteFrame takes a line of the entry's stack trace.
func (e *entry) noteFrame(line string) {
	if m := frameLocation.FindStringSubmatch(line); m != nil && e.origin == "" && !libraryFile.MatchString(m[1]) {
		e.origin = path.Join(path.Base(path.Dir(m[1])), path.Base(m[1]))
	}
}

func startsCrash(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
}

// crash follows what Go prints as it dies, and keeps the reason and the goroutine that failed.
type crash struct {
	goroutines int
	unreported int
}

// line returns what to show for a line, and reports false if the line is not part of the crash.
func (c *crash) line(line string, palette term.Palette) (show string, ok bool) {
	location, function := frameLocation.FindStringSubmatch(line), panicFunction.FindStringSubmatch(line)
	switch {
	case line == "":
		return "", true
	case goroutineStart.MatchString(line):
		if c.goroutines++; c.goroutines > 1 {
			c.unreported++
			return "", true
		}
		return palette.Paint(term.Dim, term.Shorten(line, messageLimit)), true
	case c.goroutines == 0:
		return palette.Paint(term.Red, term.Shorten(line, maxLine)), true
	case location == nil && function == nil:
		return "", false
	case c.goroutines > 1:
		return "", true
	case function != nil:
		return "  " + term.Shorten(packagePath.ReplaceAllString(function[1]+function[2], ""), messageLimit), true
	case libraryFile.MatchString(location[1]):
		return "      " + palette.Paint(term.Dim, term.Shorten(location[1], messageLimit)), true
	}
	return "      " + palette.Paint(term.Bold, term.Shorten(location[1], messageLimit)), true
}

// summary accounts for the goroutines that were left out since the last call.
func (c *crash) summary(palette term.Palette) string {
	if c.unreported == 0 {
		return ""
	}
	defer func() { c.unreported = 0 }()
	return palette.Paint(term.Dim, fmt.Sprintf("… other goroutines: %d; `ctrldev logs --raw` shows them", c.unreported))
}
