package testrun

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
)

type junitCounts struct {
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junit has a suite for each package and, in a matrix, each version.
func junit(report *Report, matrix bool) ([]byte, error) {
	duration := func(seconds float64) string { return strconv.FormatFloat(seconds, 'f', 3, 64) }
	all := junitSuites{junitCounts: junitCounts{Time: duration(report.Seconds)}}
	for _, pkg := range report.Packages {
		suite := junitSuite{Name: pkg.Name}
		if matrix && pkg.Kubernetes != "" {
			suite.Name += " (Kubernetes " + pkg.Kubernetes + ")"
		}
		for _, test := range pkg.Tests {
			c := junitCase{Class: suite.Name, Name: test.Name, Time: duration(test.Seconds)}
			switch test.Outcome {
			case Failed:
				c.Failure = &junitMessage{"failed", test.Output}
			case Skipped:
				c.Skipped = &junitMessage{Message: strings.TrimSpace(test.Output)}
			}
			suite.Cases = append(suite.Cases, c)
		}
		failures := pkg.count(Failed)
		if pkg.Problem != "" {
			failures++
			suite.Cases = append(suite.Cases, junitCase{Class: suite.Name, Name: "[package]", Time: duration(0), Failure: &junitMessage{pkg.Problem, pkg.Output}})
		}
		suite.junitCounts = junitCounts{len(suite.Cases), failures, pkg.count(Skipped), duration(pkg.Seconds)}
		all.Tests, all.Failures, all.Skipped = all.Tests+suite.Tests, all.Failures+suite.Failures, all.Skipped+suite.Skipped
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	return append(append([]byte(xml.Header), text...), '\n'), err
}

// appendProfile adds a coverage profile to another. Go's tools add up the blocks that are then repeated.
func appendProfile(merged, profile []byte) []byte {
	if len(merged) > 0 {
		_, profile, _ = bytes.Cut(profile, []byte("\n"))
	}
	return append(merged, profile...)
}

// writeResult writes a file that the user asked for with flag.
func writeResult(flag, path string, content []byte) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, content, 0o644)
	}
	return failure.Hint(err, "give %s a file that you can write to", flag)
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
		if test.Outcome == Failed && (test.Output != "" || pkg.count(Failed) == 1) {
			emit(test.File, strconv.Itoa(test.Line), test.Name, test.Output+"\nFAIL "+pkg.Name)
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
