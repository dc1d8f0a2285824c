package testrun

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/logs"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	// briefLog is how many lines of the folded log follow a failure.
	briefLog = 15
	// namesItsNamespace is what the templates' test helper says of a test that has failed.
	namesItsNamespace = "the test's namespace is "
)

var namespaceLike = regexp.MustCompile(`[\w-]+`)

// logEntry is a line of a manager's log, with its stack trace.
type logEntry struct {
	logs.Line
	text string
}

// splitLog parts what a test says from what the manager beside it has logged.
func splitLog(output string) (said string, log []logEntry) {
	var words strings.Builder
	inEntry := false
	for text := range strings.Lines(output) {
		bare := strings.TrimRight(text, "\r\n")
		if line := logs.Parse(bare); line.Level != "" {
			log, inEntry = append(log, logEntry{line, text}), true
		} else if inEntry = inEntry && logs.IsFrame(bare); inEntry {
			log[len(log)-1].text += text
		} else {
			words.WriteString(text)
		}
	}
	return words.String(), log
}

// briefOf is what a failed test has said, and then the log of its time. go test gives a line of the log to whichever
// test spoke last, so the lines come from the whole package, less those about the namespaces of other tests.
func (p *progress) briefOf(test *Test) string {
	said, _ := splitLog(test.Output)
	var named []string
	for _, other := range p.Tests {
		if other.Outcome == Failed && strings.HasPrefix(other.Name, test.Name+"/") {
			return said
		}
		if other == test || strings.HasPrefix(test.Name, other.Name+"/") {
			words, _ := splitLog(other.Output)
			named = append(named, namespaceLike.FindAllString(words, -1)...)
		}
	}
	_, log := splitLog(colourCode.ReplaceAllString(strings.Join(p.lines[test.began:test.ended], ""), ""))
	isOwn := func(entry logEntry) bool { return slices.Contains(named, entry.Namespace) }
	if slices.ContainsFunc(log, isOwn) || strings.Contains(said, namesItsNamespace) {
		log = slices.DeleteFunc(log, func(entry logEntry) bool { return entry.Namespace != "" && !isOwn(entry) })
	}
	return said + folded(log)
}

// briefOutside is what a failed package wrote outside its tests. The log there matters only if no test is to blame.
func (p *Package) briefOutside() string {
	said, log := splitLog(p.Output)
	if p.count(Failed) > 0 {
		return said
	}
	return said + folded(log)
}

// folded is the end of a log, as `ctrldev dev` would show it.
func folded(log []logEntry) string {
	if len(log) == 0 {
		return ""
	}
	var text strings.Builder
	printer := logs.NewPrinter(&text, false, logs.Filter{})
	for _, entry := range log {
		_, _ = printer.Write([]byte(entry.text))
	}
	_ = printer.Close()
	title := "log:"
	if lines := strings.Count(text.String(), "\n"); lines > briefLog {
		title = fmt.Sprintf("log, the last %d of %d lines (`-- -v` shows all):", briefLog, lines)
	}
	return title + "\n" + proc.Indent(proc.LastLines(text.String(), briefLog)) + "\n"
}
