//go:build release

package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

// moduleRelease is the version whose modules .ci/run downloads.
const moduleRelease = "1.37.2"

// TestBuildFromModules takes many minutes unless Go's build cache has Kubernetes.
func TestBuildFromModules(t *testing.T) {
	harness.Others.Enter(t)
	if testing.Short() {
		t.Skip("it compiles Kubernetes")
	}
	p := withEmptyStore(t, harness.Sample(t))
	upWithoutManager(t, p, "--k8s", moduleRelease).Contains(t, "from Go modules", "takes minutes")

	cluster := p.Cluster(t)
	version, err := cluster.Core.Discovery().ServerVersion()
	harness.Must(t, err)
	if version.GitVersion != "v"+moduleRelease {
		t.Errorf("the API server is %s", version.GitVersion)
	}
	runDeployment(t, p, "built")

	dir := strings.TrimSpace(p.Run(t, "envtest", "use", moduleRelease).Lacks(t, "from Go modules").Stdout)
	p.With("KUBECONFIG="+cluster.Kubeconfig).Exec(t, filepath.Join(dir, "kubectl"), "get", "pods").Contains(t, "Running")

	p.Run(t, "envtest", "prune", moduleRelease).Contains(t, "Kept "+moduleRelease, p.Dir)
	p.Run(t, "down")
	p.Run(t, "envtest", "prune", moduleRelease).Contains(t, "Removed "+moduleRelease)
}
