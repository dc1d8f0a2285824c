package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/trace/readiness"
	"github.com/ctrldev/ctrldev/internal/workspace"
	"github.com/ctrldev/ctrldev/test/harness"
)

const stuckSamples = `
{apiVersion: example.com/v1, kind: Database, metadata: {name: db}, spec: {fault: no-class}}
---
{apiVersion: example.com/v1, kind: Database, metadata: {name: forbidden}, spec: {fault: forbidden}}
---
{apiVersion: example.com/v1, kind: Database, metadata: {name: caller}, spec: {fault: calls-pod}}
---
{apiVersion: example.com/v1, kind: Database, metadata: {name: invalid}, spec: {fault: [1]}}
---
{apiVersion: example.com/v1, kind: Backup, metadata: {name: unwatched}}
---
{apiVersion: v1, kind: Secret, metadata: {name: scene}}
`

func TestReadiness(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Fixture(t, "testdata/ready")
	p.Setenv("CTRLDEV_CLUSTER", "local")
	p.MustFail(t, 2, "up", "--ready", "soon").Contains(t, `"soon"`, "90s")
	p.MustFail(t, 2, "up", "--ready", "--run", "none").Contains(t, "--run none")
	p.Run(t, "up", "--ready", "3m").Contains(t, "Every sample is ready", "Database default/sound is ready")

	p.Write(t, "config/samples/stuck.yaml", "---"+stuckSamples)
	p.Run(t, "up").Contains(t, "Database default/invalid is stuck: it was rejected").Lacks(t, "default/scene")
	causes := map[string]string{
		"db":        "Pod db-0 is Pending: claim data-db-0 has no volume",
		"forbidden": "the manager may not create configmaps in namespace default",
		"caller":    "it needs a real operand",
		"invalid":   "it was rejected",
		"unwatched": "it does not watch any Backup",
	}
	harness.Eventually(t, func() error {
		var status workspace.Status
		if p.JSON(t, &status, "status"); len(status.Samples) != len(causes)+1 {
			return fmt.Errorf("the samples are %v", status.Samples)
		}
		for _, sample := range status.Samples {
			cause, stuck := causes[sample.Name]
			if stuck != (sample.State == readiness.Stuck) || !strings.Contains(sample.Cause, cause) || (sample.Needs == readiness.Operand) != (sample.Name == "caller") {
				return fmt.Errorf("%s; want %q", sample, cause)
			}
		}
		return nil
	})
	p.MustFail(t, 1, "up", "--ready=2s").Contains(t, "5 of 6 samples are not ready", causes["db"], "--cluster kind",
		`+kubebuilder:rbac:groups="",resources=configmaps,verbs=create`)

	// A sample that has left the files is no longer waited for, though its object stays.
	harness.Must(t, os.Remove(p.Path("config/samples/stuck.yaml")))
	dev := p.Start(t, "dev")
	dev.WaitFor(t, "Database default/sound is ready")
	undo := p.Edit(t, "config/samples/sound.yaml", "none", "forbidden")
	dev.WaitFor(t, "Database default/sound is stuck: "+causes["forbidden"])
	undo()
	dev.WaitFor(t, "Database default/sound is ready")
	dev.Interrupt(t).Lacks(t, "default/db is stuck")
	p.With("CTRLDEV_READY=true").Run(t, "up").Contains(t, "Every sample is ready")
}
