package e2e_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/check"
	"github.com/ctrldev/ctrldev/internal/junit"
	"github.com/ctrldev/ctrldev/test/harness"
)

func TestCheckOfAStatefulOperator(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Fixture(t, "testdata/stores")
	const only = "Store/slow:becomes-ready,Store/slow:cleans-up,Store/unbound:permitted,Store/operand:becomes-ready"
	ran := p.MustFail(t, 1, "check", "--only", only, "--env", "WORD=open-sesame", "--junit", "check.xml", "-o", "json", "--", "--api-key", "hush-hush")
	var report check.Report
	var forCI junit.Report
	if err := json.Unmarshal([]byte(ran.Stdout), &report); err != nil {
		t.Fatalf("%v in %s", err, ran)
	}
	harness.Must(t, xml.Unmarshal([]byte(p.Read(t, "check.xml")), &forCI))

	var got []string
	for _, sample := range report.Samples {
		for _, result := range sample.Results {
			got = append(got, fmt.Sprintf("%s, %s: %s %s", sample.Sample.Name, result.Property, result.Outcome, result.Warnings))
		}
	}
	// The operator does not start on a claim or a Secret that an earlier case has left.
	want := []string{
		"slow, becomes ready: passed []",
		"slow, cleans up: passed [PersistentVolumeClaim default/data-slow-0, a StatefulSet's claim, is left behind]",
		"unbound, becomes ready: failed []", "unbound, permitted: passed []",
		"operand, becomes ready: waived []",
	}
	if !slices.Equal(got, want) || forCI.Failures != 1 {
		t.Fatalf("got %q, want %q, in %s", got, want, ran)
	}

	var compared []string
	for _, object := range report.Samples[0].EndState.Objects {
		compared = append(compared, fmt.Sprintf("%s: %s %s", object.Content.GetKind(), object.Summary, object.Ignored))
	}
	if want := []string{"Store: Ready=True []", "Certificate: Ready []", "StatefulSet: 1/1 ready []"}; !slices.Equal(compared, want) {
		t.Errorf("the end state is %q, want %q", compared, want)
	}

	unbound, text := forCI.Suites[1].Cases[0].Failure, report.Text(false)
	for shown, parts := range map[string][]string{
		unbound.Message:                 {"never becomes ready: Pod unbound-0 is Pending: claim data-unbound-0 has no volume"},
		unbound.Text:                    {"waive `becomes-ready`", "repeat: ctrldev check --env=WORD --only Store/unbound:becomes-ready -- --api-key REDACTED\n"},
		forCI.Suites[0].Cases[1].Output: {"warning: PersistentVolumeClaim default/data-slow-0"},
		forCI.Suites[2].Output:          {"end state: stuck: it needs a real operand", "no such host"},
		text:                            {"end state: ready", "1 warning.", "Store default/unbound never became ready", "Store default/operand never became ready"},
	} {
		for _, part := range parts {
			if !strings.Contains(shown, part) {
				t.Errorf("want %q in:\n%s", part, shown)
			}
		}
	}
	ran.Lacks(t, "open-sesame", "hush-hush")
}
