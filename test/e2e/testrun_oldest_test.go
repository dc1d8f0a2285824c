//go:build release

package e2e_test

import (
	"os"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestOldestControllerRuntime(t *testing.T) {
	harness.Others.Enter(t)
	// The library is what is old. The Kubernetes of its time cannot be had from a module proxy alone.
	p := harness.Fixture(t, "testdata/oldest").With("GOFLAGS=-vet=off", "CI=true", "KUBEBUILDER_ASSETS="+harness.Assets(t))
	harness.Must(t, os.CopyFS(p.Path("crds"), os.DirFS("testdata/suites/crds")))
	ran, _ := runTests(t, p, 0, "--", "-count=1")
	wantStarts(t, ran["suite"], "warm")
}
