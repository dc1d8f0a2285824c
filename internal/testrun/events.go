package testrun

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/project"
)

// event is a line of `go test -json`.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
	// ImportPath says which build wrote some output, and FailedBuild which one a package could not do without.
	ImportPath, FailedBuild string
}

// specMarker begins the lines in which the launcher reports Ginkgo's specs.
const specMarker = "ctrldev-ginkgo-spec "

var (
	framing      = regexp.MustCompile(`^(=== (RUN|PAUSE|CONT|NAME) |\s*--- (PASS|FAIL|SKIP): |(PASS|FAIL)\n|(ok  |FAIL|\?   )\t)`)
	coverageLine = regexp.MustCompile(`coverage: ([\d.]+%) of statements`)
	logPlace     = regexp.MustCompile(`(?m)^\s+([^\s:]+\.go):(\d+)[: ]`)
	colourCode   = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// collector turns the events of one go test command into results.
type collector struct {
	targets map[string]target
	// filtered says that a flag may explain a package that runs no test.
	filtered bool
	// echo, if set, gets each line that the tests write.
	echo     func(line string)
	finished func(*Package)

	running map[string]*progress
	builds  map[string]string
	// stray is output that belongs to no package.
	stray strings.Builder
}

// progress is a package that has not finished.
type progress struct {
	*Package
	tests map[string]*Test
	// output is by test name; the package's own is under "".
	output map[string]*strings.Builder
	// lines is all of it, in order.
	lines []string
	// partial is a line that has not ended.
	partial string
	specs   []*Test
	ginkgo  bool
}

func newCollector(targets []target, filtered bool, finished func(*Package)) *collector {
	c := &collector{targets: map[string]target{}, filtered: filtered, finished: finished, running: map[string]*progress{}, builds: map[string]string{}}
	for _, t := range targets {
		c.targets[t.importPath] = t
	}
	return c
}

func (c *collector) read(line []byte) {
	var e event
	if json.Unmarshal(line, &e) != nil || e.Action == "" {
		c.stray.Write(line)
		return
	}
	if e.Package == "" {
		c.builds[e.ImportPath] += e.Output
		return
	}
	p := c.running[e.Package]
	if p == nil {
		p = &progress{
			Package: &Package{Name: e.Package, Tests: []*Test{}, dir: c.targets[e.Package].dir},
			tests:   map[string]*Test{}, output: map[string]*strings.Builder{},
		}
		c.running[e.Package] = p
	}
	switch outcome := Outcome(e.Action); {
	case e.Action == "output":
		if p.partial += e.Output; strings.HasSuffix(p.partial, "\n") {
			c.addLine(p, e.Test, p.partial)
			p.partial = ""
		}
	case e.Action == "run":
		// -count runs a test again under the same name.
		p.tests[e.Test] = &Test{Name: e.Test, began: len(p.lines)}
		p.Tests = append(p.Tests, p.tests[e.Test])
	case e.Action == "cont" && p.tests[e.Test] != nil:
		p.tests[e.Test].began = len(p.lines)
	case outcome != Passed && outcome != Failed && outcome != Skipped:
	case e.Test == "":
		p.Outcome, p.Seconds = outcome, e.Elapsed
		c.finish(p, c.builds[e.FailedBuild])
	case p.tests[e.Test] != nil:
		test := p.tests[e.Test]
		test.Outcome, test.Seconds, test.Output, test.ended = outcome, e.Elapsed, p.take(e.Test), len(p.lines)
	}
}

func (c *collector) addLine(p *progress, test, line string) {
	line, spec, isSpec := strings.Cut(line, specMarker)
	if isSpec {
		p.addSpec(spec)
	}
	if c.echo != nil && line != "" {
		c.echo(line)
	}
	if test == "" {
		p.Cached = p.Cached || strings.HasPrefix(line, "ok  \t") && strings.Contains(line, "\t(cached)")
		if match := coverageLine.FindStringSubmatch(line); match != nil {
			p.Coverage = match[1]
			return
		}
	}
	if framing.MatchString(line) {
		return
	}
	p.lines = append(p.lines, line)
	// A panic is printed after its test has been reported.
	if ended := p.tests[test]; ended != nil && ended.Outcome == Failed {
		ended.Output += colourCode.ReplaceAllString(line, "")
		return
	} else if ended == nil || ended.Outcome != "" {
		test = ""
	}
	if p.output[test] == nil {
		p.output[test] = &strings.Builder{}
	}
	p.output[test].WriteString(line)
}

// take returns what a test has written, and forgets it.
func (p *progress) take(test string) string {
	defer delete(p.output, test)
	if p.output[test] == nil {
		return ""
	}
	return colourCode.ReplaceAllString(p.output[test].String(), "")
}

func (p *progress) addSpec(line string) {
	var spec struct {
		ContainerHierarchyTexts    []string
		LeafNodeType, LeafNodeText string
		State                      string
		RunTime                    time.Duration
		Failure                    struct {
			Message, ForwardedPanic string
			Location                struct {
				FileName   string
				LineNumber int
			}
		}
		CapturedGinkgoWriterOutput string
	}
	if p.ginkgo = true; json.Unmarshal([]byte(line), &spec) != nil || spec.State == "" {
		return
	}
	test := &Test{Outcome: Failed, Seconds: spec.RunTime.Seconds(), spec: true}
	test.Name = strings.Join(append(spec.ContainerHierarchyTexts, cmp.Or(spec.LeafNodeText, "["+spec.LeafNodeType+"]")), " ")
	switch failure := spec.Failure; spec.State {
	case "passed":
		test.Outcome = Passed
	case "skipped", "pending":
		test.Outcome, test.Output = Skipped, failure.Message
	default:
		test.File, test.Line = failure.Location.FileName, failure.Location.LineNumber
		message := strings.TrimSpace(failure.Message + "\n" + failure.ForwardedPanic)
		test.Output = colourCode.ReplaceAllString(fmt.Sprintf("%s:%d: %s\n%s", filepath.Base(test.File), test.Line, message, spec.CapturedGinkgoWriterOutput), "")
	}
	p.specs = append(p.specs, test)
}

// abandon fails the packages that go test never finished.
func (c *collector) abandon() {
	for _, p := range c.running {
		p.Outcome = Failed
		c.finish(p, "")
	}
}

func (c *collector) finish(p *progress, buildOutput string) {
	delete(c.running, p.Name)
	for _, test := range p.Tests {
		if test.Outcome == "" {
			// The binary ended during the test, or the test is a benchmark, whose end go test does not report.
			test.Outcome, test.Output, test.ended = p.Outcome, p.take(test.Name), len(p.lines)
		}
	}
	for _, test := range p.Tests {
		if test.Outcome == Failed {
			said, _ := splitLog(test.Output)
			test.File, test.Line = lastPlace(p.dir, said)
			test.brief = p.briefOf(test)
		}
	}
	if p.ginkgo {
		p.replaceSuiteWithSpecs()
	}
	for _, test := range p.Tests {
		if test.Outcome == Passed {
			test.Output = ""
		}
	}

	switch {
	case buildOutput != "":
		p.Problem = "it does not compile, or go vet objects"
	case p.Outcome == Failed && p.count(Failed) == 0:
		p.Problem = "it failed outside its tests"
	case p.Outcome == Passed && len(p.Tests) == 0 && c.targets[p.Name].kind == project.EnvtestSuite && !c.filtered:
		if p.ginkgo {
			// Kubebuilder scaffolds such a suite for each webhook, and many stay so.
			p.Outcome, p.noSpecs = Skipped, true
		} else {
			p.Outcome, p.Problem = Failed, "it uses envtest but ran no test"
		}
	case p.Outcome == Passed && p.count(Passed) == 0:
		p.Outcome = Skipped
	}
	if p.Outcome == Failed {
		p.Output = buildOutput + p.take("") + p.partial
	}
	c.finished(p.Package)
}

// replaceSuiteWithSpecs keeps the test that called RunSpecs only if it failed and no spec says why.
func (p *progress) replaceSuiteWithSpecs() {
	explained := slices.ContainsFunc(p.specs, func(spec *Test) bool { return spec.Outcome == Failed })
	p.Tests = slices.DeleteFunc(p.Tests, func(test *Test) bool {
		replaced := strings.Contains(test.Output, "Running Suite: ") && (test.Outcome != Failed || explained)
		if replaced && explained {
			p.ginkgoOutput = test.Output
		}
		return replaced
	})
	p.Tests = append(p.Tests, p.specs...)
}

// lastPlace returns the last line of the package's own files that output names.
func lastPlace(dir, output string) (file string, line int) {
	for _, match := range slices.Backward(logPlace.FindAllStringSubmatch(output, -1)) {
		if file = match[1]; !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		if _, err := os.Stat(file); err == nil && filepath.Dir(file) == dir {
			line, _ = strconv.Atoi(match[2])
			return file, line
		}
	}
	return "", 0
}
