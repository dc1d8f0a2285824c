package testrun

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/junit"
)

// junitOf has a suite for each package and, in a matrix, each version.
func junitOf(report *Report, matrix bool) ([]byte, error) {
	var suites []junit.Suite
	for _, pkg := range report.Packages {
		suite := junit.Suite{Name: pkg.Name, Time: junit.Seconds(pkg.Seconds)}
		if matrix && pkg.Kubernetes != "" {
			suite.Name += " (Kubernetes " + pkg.Kubernetes + ")"
		}
		for _, test := range pkg.Tests {
			c := junit.Case{Name: test.Name, Time: junit.Seconds(test.Seconds)}
			switch test.Outcome {
			case Failed:
				c.Failure = &junit.Message{Message: "failed", Text: test.Output}
			case Skipped:
				c.Skipped = &junit.Message{Message: strings.TrimSpace(test.Output)}
			}
			suite.Add(c)
		}
		if pkg.Problem != "" {
			suite.Add(junit.Case{Name: "[package]", Failure: &junit.Message{Message: pkg.Problem, Text: pkg.Output}})
		}
		suites = append(suites, suite)
	}
	return junit.Marshal(suites, junit.Seconds(report.Seconds))
}

// appendProfile adds a coverage profile to another. Go's tools add up the blocks that are then repeated.
func appendProfile(merged, profile []byte) []byte {
	if len(merged) > 0 {
		_, profile, _ = bytes.Cut(profile, []byte("\n"))
	}
	return append(merged, profile...)
}

var compilerMessage = regexp.MustCompile(`(?m)^(?:vet: )?([^\s:]+\.go):(\d+)(?::\d+)?: (.*)$`)

// annotate writes a failed package as GitHub Actions' workflow commands. Their files are relative to workspace;
// those that the compiler names are relative to dir.
func annotate(w io.Writer, pkg *Package, dir, workspace string) {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	emit := func(file, line, title, message string) {
		place := ""
		if rel, err := filepath.Rel(workspace, file); err == nil && filepath.IsLocal(rel) {
			place = "file=" + property.Replace(rel) + ",line=" + line + ","
		}
		_, _ = fmt.Fprintf(w, "::error %stitle=%s::%s\n", place, property.Replace(title), data.Replace(strings.TrimSpace(message)))
	}
	for _, test := range pkg.Tests {
		// A test that wrote nothing failed through a subtest.
		if test.Outcome == Failed && (test.failure() != "" || pkg.count(Failed) == 1) {
			emit(test.File, strconv.Itoa(test.Line), test.Name, test.failure()+"\nFAIL "+pkg.Name)
		}
	}
	if pkg.Problem == "" {
		return
	}
	messages := compilerMessage.FindAllStringSubmatch(pkg.Output, -1)
	for _, match := range messages {
		file := match[1]
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		emit(file, match[2], pkg.Name, match[3])
	}
	if len(messages) == 0 {
		emit("", "", pkg.Name, pkg.Problem+"\n"+pkg.Output)
	}
}
