package e2e_test

import (
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestTheProjectsOwnBuildReachesTheManager(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Fixture(t, "testdata/recipe")
	p.Setenv("CTRLDEV_CLUSTER", "local")
	p.Run(t, "up")
	(&hostProject{Project: p}).awaitLog(t, "given: v1.2 abc123 [--strict=false --zone=north] moon\n")

	dev := p.Start(t, "dev", "--env", "READ=/charts/values.yaml")
	dev.WaitForBoth(t, "Dockerfile puts /charts in the image", "the profiles of skaffold.yaml (staging)")
	dev.Interrupt(t).Contains(t, "given: v1.2 abc123")
}
