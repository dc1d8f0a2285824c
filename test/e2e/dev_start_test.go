//go:build release

package e2e_test

import (
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestWhatDevGeneratesAtItsStartIsNoEdit(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := harness.Sample(t)
	const marker = "// +kubebuilder:rbac:groups=view.example.com,resources=markdownviews/status,verbs=update"
	p.Edit(t, harness.SampleController, marker, marker+";patch")
	dev := p.Start(t, "dev", "--cluster", "local", "-v")
	dev.WaitFor(t, "Watching for edits")
	// A reload for role.yaml would come before this one.
	p.Edit(t, harness.SampleController, `log.Info("Reconciled",`, `log.Info("Second version",`)
	dev.WaitFor(t, "Second version")
	dev.Interrupt(t).Lacks(t, "config/rbac/role.yaml: ", "config/rbac/role.yaml and ")
}
