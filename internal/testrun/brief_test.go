package testrun

import (
	"fmt"
	"strings"
	"testing"
)

func logged(test, level, namespace, message string) string {
	return fmt.Sprintf("output|%s|2026-01-02T03:04:05Z\t%s\t%s\t"+`{"controller": "view", "namespace": %q, "name": "a"}`+"\n", test, level, message, namespace)
}

// shown returns the printed result of a package, with one space between words and no times.
func shown(t *testing.T, events ...string) string {
	t.Helper()
	var text strings.Builder
	printer{out: &text}.pkg(collect(t, false, events...), false)
	var words []string
	for word := range strings.FieldsSeq(text.String()) {
		if strings.Count(word, ":") != 2 || strings.Contains(word, ".go") {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func TestAFailureComesBeforeItsOwnLog(t *testing.T) {
	events := []string{logged("", "INFO", "", "Starting"), "run|A", "run|B", "run|C", "run|D"}
	for range 40 {
		events = append(events, logged("C", "ERROR", "test-a", "Refused"), "output|C|example.com/x.Reconcile\n", "output|C|\t/src/x/view.go:7\n",
			logged("A", "INFO", "test-b", "Waiting"), logged("B", "INFO", "test-c", "Fine"))
	}
	got := shown(t, append(events, "pass|C",
		"output|A|    a_test.go:1: no Service\n", "output|A|    testenv.go:9: "+namesItsNamespace+"test-a\n", "fail|A",
		"output|B|    b_test.go:2: test-b/a is not ready\n", "fail|B",
		"output|D|    testenv.go:9: "+namesItsNamespace+"test-d\n", "fail|D", logged("", "INFO", "", "Stopping"), "fail")...)
	for _, want := range []string{
		"no Service testenv.go:9: the test's namespace is test-a log: ERROR view test-a/a Refused at x/view.go:7 ERROR view test-a/a Refused at x/view.go:7 (×39) --- FAIL: B",
		"is not ready log: INFO view test-b/a Waiting INFO view test-b/a Waiting (×39) --- FAIL: D",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s\n  in %s", want, got)
		}
	}
	if !strings.HasSuffix(got, "test-d") || strings.Contains(got, "Fine") {
		t.Errorf("there are lines of no failed test in %s", got)
	}
}

func TestTheLogOfAFailureIsCutAndNeverHidesItsCause(t *testing.T) {
	long := []string{"run|Early", logged("Early", "INFO", "default", "Before"), "pass|Early", "run|A", "run|A/b"}
	for i := range 20 {
		long = append(long, logged("A/b", "INFO", "default", fmt.Sprint("Pass", i)))
	}
	for name, c := range map[string]struct {
		events      []string
		want, lacks string
	}{
		"a long log":         {append(long, "fail|A/b", "fail|A", "fail"), "the last 15 of 20 lines (`-- -v` shows all): INFO view default/a Pass5 ", "Before"},
		"a panic":            {[]string{"run|A", logged("A", "ERROR", "x", "Odd"), "output|A|panic: no\n", "output|A|\t/a.go:1 +0x1\n", "fail"}, "panic: no /a.go:1 +0x1 log: ERROR", "ran"},
		"a failure of setup": {[]string{logged("", "ERROR", "x", "Denied"), "output||testenv: no role\n", "fail"}, "testenv: no role log: ERROR view x/a Denied", "{"},
	} {
		if got := shown(t, c.events...); strings.Count(got, c.want) != 1 || strings.Contains(got, c.lacks) {
			t.Errorf("%s: want %q once and no %q in %s", name, c.want, c.lacks, got)
		}
	}
}
