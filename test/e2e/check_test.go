package e2e_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/check"
	"github.com/ctrldev/ctrldev/internal/junit"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

// checkFixture is an operator in which the name of a Widget switches on a bug.
func checkFixture(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.Fixture(t, "testdata/check")
	p.Setenv("OUTSIDE", t.TempDir())
	return p
}

func TestCheck(t *testing.T) {
	harness.Others.Enter(t)
	t.Run("seeded bugs", func(t *testing.T) {
		t.Parallel()
		checkSeededBugs(t, checkFixture(t))
	})
	t.Run("beside a dev cluster", func(t *testing.T) {
		t.Parallel()
		checkBesideDevCluster(t, checkFixture(t))
	})
}

func checkSeededBugs(t *testing.T, p *harness.Project) {
	bugs := []struct{ widget, only, property, reason, evidence string }{
		{"hot-loop", "settles", "settles", "the writes do not stop", "status.note"},
		{"start-time", "idempotent", "idempotent", "a restart changes Widget default/start-time", "served since"},
		{"no-repair", "repairs-drift", "repairs drift", "does not come back", "ConfigMap default/no-repair-* is missing"},
		{"duplicate", "survives-crashes/kill-after-create-configmaps-1", "survives crashes", "not that of an undisturbed run", "should not be there"},
		{"swallowed-error", "survives-api-errors", "survives API errors", "not that of an undisturbed run", "failed (500)"},
		{"one-step", "level-triggered", "level-triggered", "not that of the last spec", `~ data.size: "1" → "2"`},
		{"orphan", "cleans-up", "cleans up", "is left behind", "delete Widget default/orphan"},
		{"stuck-finalizer", "cleans-up", "cleans up", "stuck on the finalizer example.com/outside", "Widget default/stuck-finalizer should not be there"},
		{"outside-leak", "cleans-up", "cleans up", "`./assert-outside` fails", "the file of Widget default/outside-leak is present"},
		{"stale-generation", "reports-status", "reports status", "stays at 1, and the generation is 2", "~ spec.size: 2 → 3"},
		{"forbidden", "permitted", "permitted", "may not get secrets", `+kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch`},
	}
	only := []string{"Widget/sound:", "Widget/forbidden:level-triggered"}
	for _, bug := range bugs {
		only = append(only, "Widget/"+bug.widget+":"+bug.only)
	}
	ran := p.MustFail(t, 1, "check", "--only", strings.Join(only, ","), "--junit", "reports/check.xml", "-o", "json")
	var report check.Report
	var forCI junit.Report
	if err := json.Unmarshal([]byte(ran.Stdout), &report); err != nil {
		t.Fatalf("%v in %s", err, ran)
	}
	harness.Must(t, xml.Unmarshal([]byte(p.Read(t, "reports/check.xml")), &forCI))
	results, details := map[string]check.Result{}, map[string]string{}
	for i, sample := range report.Samples {
		for j, result := range sample.Results {
			key := sample.Sample.Name + ": " + string(result.Property)
			results[key] = result
			if failure := forCI.Suites[i].Cases[j].Failure; failure != nil {
				details[key] = failure.Text
			}
		}
	}

	for _, bug := range bugs {
		key := bug.widget + ": " + bug.property
		result := results[key]
		if result.Outcome != check.Failed || !strings.Contains(result.Reason, bug.reason) || !strings.Contains(details[key], bug.evidence) {
			t.Errorf("%s: %s (%s), want a failure with %q and %q in:\n%s", key, result.Outcome, result.Reason, bug.reason, bug.evidence, details[key])
		}
	}
	if len(details) != len(bugs) || forCI.Failures != len(bugs) || report.Passed {
		t.Errorf("want only the %d seeded failures, got %q", len(bugs), slices.Sorted(maps.Keys(details)))
	}
	// Three writes create a Widget's objects and one releases it. Its child's name and one of its values differ in each run.
	for property, cases := range map[string]int{
		"settles": 1, "idempotent": 1, "repairs drift": 2, "survives crashes": 4, "survives API errors": 12,
		"level-triggered": 1, "cleans up": 2, "reports status": 1, "permitted": 0,
	} {
		if result := results["sound: "+property]; result.Outcome != check.Passed || result.Cases != cases {
			t.Errorf("sound: %s: %s in %d cases (%s), want it to pass %d", property, result.Outcome, result.Cases, result.Reason, cases)
		}
	}
	if result := results["forbidden: level-triggered"]; result.Outcome != check.Waived || result.Reason != "it never changes" {
		t.Errorf("the waiver gives %+v", result)
	}
	const repeat = "repeat: ctrldev check --only Widget/swallowed-error:survives-api-errors/500-on-update-widgets-1\n"
	if got := details["swallowed-error: survives API errors"]; !strings.Contains(got, repeat) {
		t.Errorf("want %q in:\n%s", repeat, got)
	}
	harness.Must(t, throwawayLeftovers(t, p))
}

func checkBesideDevCluster(t *testing.T, p *harness.Project) {
	p.MustFail(t, 2, "check", "--only", "converges").Contains(t, `no property "converges"`, "survives-api-errors")
	p.MustFail(t, 2, "check", "--patience", "soon").Contains(t, "--patience", "such as 5s")
	p.Write(t, "nothing.yaml", "# no object\n")
	p.MustFail(t, 2, "check", "nothing.yaml").Contains(t, "there is no object in")

	// The usual port belongs to another lane.
	p.Edit(t, "deploy/manager.yaml", ":8080", ":18080")
	p.Run(t, "up", "--cluster", "local", "--no-samples")
	dev := func() string {
		var status struct{ Manager struct{ State, Where string } }
		p.JSON(t, &status, "status")
		return fmt.Sprint(status, p.Run(t, "kubectl", "get", "widgets", "--all-namespaces", "--output=name").Stdout)
	}
	before := dev()

	p.Write(t, "my widget.yaml", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: swallowed-error}, spec: {size: 1}}")
	const chosen = "Widget/swallowed-error:survives-api-errors/500-on-update-widgets-1"
	p.MustFail(t, 1, "check", "my widget.yaml", "--only", chosen).
		Contains(t, "1 failed.", "saw only Kubernetes objects", "repeat: ctrldev check 'my widget.yaml' --only "+chosen+"\n").
		Lacks(t, "conflict", "Widget default/sound")

	for _, end := range []func(*harness.Process){
		func(run *harness.Process) {
			run.Interrupt(t).Exited(t, 130)
			harness.Must(t, throwawayLeftovers(t, p))
		},
		func(run *harness.Process) {
			run.Kill(t)
			harness.Eventually(t, func() error { return throwawayLeftovers(t, p) })
		},
	} {
		run := p.Start(t, "check", "--settle", "1h")
		run.WaitFor(t, "Checking Widget default/sound")
		if throwawayLeftovers(t, p) == nil {
			t.Fatal("this test cannot see a throwaway cluster that runs")
		}
		end(run)
	}
	if after := dev(); after != before {
		t.Errorf("the dev cluster was %s, and is %s", before, after)
	}
}

// throwawayLeftovers names a process or a directory of check's cluster, if there is any.
func throwawayLeftovers(t *testing.T, p *harness.Project) error {
	t.Helper()
	dir := filepath.Join(state.HomeAt(p.Home).State, "throwaway")
	for line := range strings.Lines(p.Exec(t, "ps", "-A", "-ww", "-o", "args=").Stdout) {
		if strings.Contains(line, dir) {
			return fmt.Errorf("this still runs: %s", line)
		}
	}
	entries, err := os.ReadDir(dir)
	if i := slices.IndexFunc(entries, os.DirEntry.IsDir); i >= 0 {
		return fmt.Errorf("%s is still in %s", entries[i].Name(), dir)
	}
	return err
}
