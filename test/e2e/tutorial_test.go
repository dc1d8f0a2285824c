package e2e_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

// TestTutorial does what docs/tutorial.md says. A console block has commands and lines that they print, a diff block
// is an edit of one line, and a text block has lines that `dev` prints after the last command or edit.
func TestTutorial(t *testing.T) {
	harness.HostPorts.Enter(t)
	r := &tutorialReader{project: harness.New(t)}
	page := r.project.Read(t, filepath.Join(harness.Root(t), "docs", "tutorial.md"))
	for _, block := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)\n^```").FindAllStringSubmatch(page, -1) {
		lines := strings.Split(block[2], "\n")
		switch block[1] {
		case "console":
			r.follow(t, lines)
		case "diff":
			r.edit(t, lines)
		case "text":
			for _, line := range lines {
				r.await(t, line)
			}
		default:
			t.Fatalf("cannot follow this block:\n%s", block[0])
		}
	}
	if r.dev == nil || r.dev.Running() {
		t.Error("the tutorial did not go from `ctrldev dev` to `ctrldev down`")
	}
}

type tutorialReader struct {
	project *harness.Project
	dev     *harness.Process
	// seen is how much dev had printed before the last command or edit.
	seen int
}

func (r *tutorialReader) follow(t *testing.T, lines []string) {
	t.Helper()
	var last *harness.Result
	for _, line := range lines {
		if command, typed := strings.CutPrefix(line, "$ "); typed {
			last = r.run(t, strings.Fields(command))
		} else if last == nil {
			r.await(t, line)
		} else if !shownAs(line).MatchString(last.Output) {
			t.Errorf("the tutorial shows %q, but %s", line, last)
		}
	}
}

// run returns nil unless the command was one of ctrldev's that has ended.
func (r *tutorialReader) run(t *testing.T, words []string) *harness.Result {
	t.Helper()
	r.skipOutput()
	switch {
	case words[0] == "cd":
		r.project = r.project.In(r.project.Path(words[1]))
		return nil
	case words[0] != "ctrldev":
		t.Fatalf("cannot run %q", words)
	case words[1] == "dev":
		r.dev = r.project.Start(t, words[1:]...)
		return nil
	case words[1] == "down":
		t.Log(r.dev.Interrupt(t).Exited(t, 130))
	}
	result := r.project.Run(t, words[1:]...)
	t.Log(result)
	return &result
}

func (r *tutorialReader) edit(t *testing.T, lines []string) {
	t.Helper()
	if len(lines) != 3 {
		t.Fatalf("want a file, an old line and a new one, got %q", lines)
	}
	r.skipOutput()
	r.project.Edit(t, strings.TrimPrefix(lines[0], "--- "), strings.TrimPrefix(lines[1], "-"), strings.TrimPrefix(lines[2], "+"))
}

func (r *tutorialReader) skipOutput() {
	if r.dev != nil {
		r.seen = len(r.dev.Output())
	}
}

// await takes lines in any order, since the manager's race with those of ctrldev.
func (r *tutorialReader) await(t *testing.T, line string) {
	t.Helper()
	harness.EventuallyWithin(t, reloadPatience, func() error {
		if output := r.dev.Output()[r.seen:]; !shownAs(line).MatchString(output) {
			return fmt.Errorf("the tutorial shows %q, but dev printed:\n%s", line, output)
		}
		return nil
	})
}

// shownAs matches the output that a line of the page stands for: … is any text, and a space is any number of them.
func shownAs(line string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(strings.Join(strings.Fields(regexp.QuoteMeta(line)), " +"), "…", ".*"))
}
