package e2e_test

import (
	"encoding/json"
	"encoding/xml"
	"maps"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/check"
	"github.com/ctrldev/ctrldev/internal/junit"
	"github.com/ctrldev/ctrldev/test/harness"
)

// releasedFixture is a sound operator, committed and tagged v1.
func releasedFixture(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.Fixture(t, "testdata/upgrade")
	p.Commit(t)
	p.Exec(t, "git", "tag", "v1")
	return p
}

// makeConversionLossy has it drop the zone.
func makeConversionLossy(t *testing.T, p *harness.Project) {
	t.Helper()
	p.Edit(t, "main.go", "delete(spec, from)", `delete(spec, from); delete(spec, "zone")`)
}

// wantFailures fails unless the report has just these, each as "SAMPLE: PROPERTY" with a part of its reason.
func wantFailures(t *testing.T, ran harness.Result, want map[string]string) (report check.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(ran.Stdout), &report); err != nil {
		t.Fatalf("%v in %s", err, ran)
	}
	got := map[string]string{}
	for _, sample := range report.Samples {
		name := "upgrade"
		if sample.Sample != nil {
			name = sample.Sample.Name
		}
		for _, result := range sample.Results {
			if result.Outcome == check.Failed {
				got[name+": "+string(result.Property)] = result.Reason
			}
		}
	}
	if !maps.EqualFunc(got, want, strings.Contains) {
		t.Errorf("want the failures %q in:\n%s", want, report.Text(false))
	}
	return report
}

func TestUpgradeWithSeededFaults(t *testing.T) {
	harness.Others.Enter(t)
	p := releasedFixture(t)
	p.MustFail(t, 2, "check", "--upgrade-from", "v0").Contains(t, `no commit "v0"`, "git fetch --tags")
	p.MustFail(t, 2, "check", "--upgrade-from", "").Contains(t, "--upgrade-from is empty")

	p.Edit(t, "deploy/databases.yaml", "&backup {type: object,", "&backup {type: object, required: [bucket],")
	p.Edit(t, "main.go", `"bucket,omitempty"`, `"bucket"`)
	p.Edit(t, "reconciler.go", "\t\tif len(pod.Spec.Containers)", `		switch db.Name {
		case "plain":
			labels["app"] = "database"
		case "saved":
			pod.Annotations = map[string]string{"scrape": "true"}
		}
		if len(pod.Spec.Containers)`)
	makeConversionLossy(t, p)
	p.Edit(t, "deploy/manager.yaml", "resources: [nodes]", "resources: [pods]")
	edits := p.Changes(t)

	ran := p.MustFail(t, 1, "check", "--upgrade-from", "v1", "--junit", p.UserHome+"/check.xml", "-o", "json")
	report := wantFailures(t, ran, map[string]string{
		"upgrade: compatible CRDs": "Database v1: spec.backup.bucket is now required",
		"saved: deletable":         "stuck on the finalizer example.com/backup",
		"saved: keeps pods":        "the pod template of Deployment default/saved changes, and 1 of 1 pods are replaced",
		"plain: writes accepted":   "field is immutable",
		"plain: reconciled":        "it was ready, and is no longer",
		"zoned: keeps fields":      "v1beta1's spec.zone is lost",
		"zoned: reconciled":        "may not get nodes",
		"upgrade: permitted":       "may not get nodes",
	})
	for _, want := range []string{
		`+ spec.template.metadata.annotations.scrape: "true"`, "resources=nodes", "repeat: ctrldev check --upgrade-from=v1 --only Database/saved:keeps-pods\n",
	} {
		if !strings.Contains(report.Text(false), want) {
			t.Errorf("want %q in:\n%s", want, report.Text(false))
		}
	}
	var forCI junit.Report
	if harness.Must(t, xml.Unmarshal([]byte(p.Read(t, p.UserHome+"/check.xml")), &forCI)); forCI.Failures != 8 || forCI.Suites[0].Name != "the upgrade from v1" {
		t.Errorf("JUnit has %d failures, and first the suite %q", forCI.Failures, forCI.Suites[0].Name)
	}
	if now := p.Changes(t); now != edits {
		t.Errorf("the working tree had the changes\n%sand has\n%s", edits, now)
	}
	harness.Must(t, throwawayLeftovers(t, p))
}
