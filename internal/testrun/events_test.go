package testrun

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/junit"
	"github.com/ctrldev/ctrldev/internal/project"
)

// collect feeds the collector events that are written as "ACTION|TEST|OUTPUT", and returns the package's result.
func collect(t *testing.T, filtered bool, lines ...string) (pkg *Package) {
	t.Helper()
	c := newCollector([]target{{importPath: "p", kind: project.EnvtestSuite}}, filtered, func(p *Package) { pkg = p })
	for _, line := range lines {
		fields := strings.SplitN(line+"||", "|", 4)
		text, err := json.Marshal(event{Package: "p", Action: fields[0], Test: fields[1], Output: fields[2]})
		if err != nil {
			t.Fatal(err)
		}
		c.read(text)
	}
	c.abandon()
	return pkg
}

func TestCollector(t *testing.T) {
	const (
		suite  = "output|TestS|Running Suite: S\n"
		report = "output||" + specMarker + "{}\n"
	)
	for _, test := range []struct {
		name     string
		filtered bool
		events   []string
		want     string
	}{
		{"pass", false, []string{"run|A", "output|A|noise\n", "pass|A", "pass"}, `pass; A pass ""`},
		{"all skipped", false, []string{"run|A", "output|A|why\n", "output|A|--- SKIP: A (0.00s)\n", "skip|A", "pass"}, `skip; A skip "why\n"`},
		{"nothing ran", false, []string{"start", "pass"}, "fail it uses envtest but ran no test"},
		{"nothing matched", true, []string{"start", "pass"}, "skip"},
		{"a panic follows its test", false, []string{"run|A", "fail|A", "output|A|panic: x\n", "fail"}, `fail; A fail "panic: x\n"`},
		{"a timeout ends no test", false, []string{"run|A", "output|A|panic: test timed out\n", "fail"}, `fail; A fail "panic: test timed out\n"`},
		{"go test is killed", false, []string{"run|A", "pass|A"}, `fail it failed outside its tests; A pass ""`},
		{"one of two counts fails", false, []string{"run|A", "fail|A", "run|A", "pass|A", "fail"}, `fail; A fail ""; A pass ""`},
		{"a spec in two events", false, []string{
			"run|TestS", suite, "pass|TestS", report,
			"output||" + specMarker + `{"ContainerHierarchyTexts":["a"],`, `output||"LeafNodeText":"b","State":"passed"}` + "\n", "pass",
		}, `pass; a b pass ""`},
		{"BeforeSuite panics", false, []string{
			"run|TestS", suite, "fail|TestS", report,
			"output||" + specMarker + `{"LeafNodeType":"BeforeSuite","State":"panicked","Failure":{"ForwardedPanic":"x","Location":{"FileName":"/a.go","LineNumber":1}}}` + "\n", "fail",
		}, `fail; [BeforeSuite] fail "a.go:1: x\n"`},
		{"Ginkgo fails with no spec to blame", false, []string{"run|TestS", suite, "fail|TestS", report, "fail"}, `fail; TestS fail "Running Suite: S\n"`},
		{"Ginkgo has no specs", false, []string{"run|TestS", suite, "pass|TestS", report, "pass"}, "skip"},
	} {
		pkg := collect(t, test.filtered, test.events...)
		got := strings.TrimSpace(string(pkg.Outcome) + " " + pkg.Problem)
		for _, test := range pkg.Tests {
			got += fmt.Sprintf("; %s %s %q", test.Name, test.Outcome, test.Output)
		}
		if got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, test.want)
		}
	}
}

func TestASuiteWithNoSpecsIsNamedAndCannotPassARunAlone(t *testing.T) {
	empty := collect(t, false, "run|TestS", "output|TestS|Running Suite: S\n", "pass|TestS", "output||"+specMarker+"{}\n", "pass")
	report := &Report{Packages: []*Package{empty}}
	if !report.onlyEmptySuites() {
		t.Error("a run of nothing but an empty suite may pass")
	}
	report.Packages = append(report.Packages, collect(t, false, "run|A", "pass|A", "pass"))
	if report.anyFailed() || report.onlyEmptySuites() {
		t.Error("an empty suite fails a run whose tests passed")
	}
	var summary strings.Builder
	printer{out: &summary}.summary(report)
	if !strings.Contains(summary.String(), "p has a Ginkgo suite with no specs") {
		t.Errorf("the summary does not name the suite:\n%s", &summary)
	}
}

func TestReportsKeepTextAsText(t *testing.T) {
	const hostile = "</failure>\x00\xff 100%\n::error::x"
	pkg := &Package{Name: "p", Outcome: Failed, Tests: []*Test{{Name: "a,b::c", Outcome: Failed, Output: hostile, brief: hostile, File: "/w/p/a.go", Line: 3}}}

	var annotations strings.Builder
	annotate(&annotations, pkg, "/w", "/w")
	if want := "::error file=p/a.go,line=3,title=a%2Cb%3A%3Ac::</failure>\x00\xff 100%25%0A::error::x%0AFAIL p\n"; annotations.String() != want {
		t.Errorf("got %q, want %q", annotations.String(), want)
	}

	text, err := junitOf(&Report{Packages: []*Package{pkg, {Name: "q", Outcome: Failed, Problem: "it does not compile"}}}, false)
	var parsed junit.Report
	if err != nil || xml.Unmarshal(text, &parsed) != nil || parsed.Failures != 2 || !strings.HasPrefix(parsed.Suites[0].Cases[0].Failure.Text, "</failure>") {
		t.Errorf("%v:\n%s", err, text)
	}
}
