package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestEnterRetriesUnderDev(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := harness.Sample(t)
	keys, keyboard, err := os.Pipe()
	harness.Must(t, err)
	t.Cleanup(func() { _, _ = keys.Close(), keyboard.Close() })
	pressEnter := func(t *testing.T) {
		_, err := keyboard.WriteString("\n")
		harness.Must(t, err)
	}
	attended := p.With()
	attended.Stdin = keys
	dev := attended.Start(t, "dev", "--cluster=local", "--no-generate")
	dev.WaitFor(t, "Watching for edits")

	t.Run("a CRD that had to be deleted", func(t *testing.T) {
		const crd = "markdownviews.view.example.com"
		// As if another branch had stored objects in a version of its own.
		p.Run(t, "kubectl", "patch", "crd", crd, "--type=json", "-p", `[{"op": "replace", "path": "/spec/versions/0/storage", "value": false},
			{"op": "add", "path": "/spec/versions/-", "value": {"name": "v2", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}}]`)
		p.Edit(t, "config/crd/bases/view.example.com_markdownviews.yaml", "as a book", "as a site")
		dev.WaitForBoth(t, "kubectl delete crd "+crd, "Enter in `ctrldev dev` tries again")
		harness.Eventually(t, func() error { return statusSays(t, p, "reload    failed: config/crd/bases/") })
		p.MustFail(t, 1, "up").Contains(t, "its last reload has failed")

		p.Run(t, "kubectl", "delete", "crd", crd)
		pressEnter(t)
		dev.WaitFor(t, "✓ retry: ")
		p.Run(t, "kubectl", "get", "markdownview", "sample")
		p.Run(t, "status").Lacks(t, "reload ")
	})

	t.Run("a manager that needed something outside the project", func(t *testing.T) {
		needed := filepath.Join(t.TempDir(), "needed")
		dev.Discard()
		p.Edit(t, "cmd/main.go", "func main() {", "func main() {\n\tif _, err := os.Stat(`"+needed+"`); err != nil {\n\t\tpanic(err)\n\t}")
		dev.WaitFor(t, "cmd/main.go: compiled, but the manager exited")
		dev.WaitFor(t, "Enter in `ctrldev dev` tries again")

		harness.Must(t, os.WriteFile(needed, nil, 0o600))
		pressEnter(t)
		dev.WaitFor(t, "retry: restarted")
	})
	dev.Interrupt(t).Lacks(t, "cmd/main.go: compiled, restarted")
}

func statusSays(t *testing.T, p *harness.Project, text string) error {
	if result := p.Run(t, "status"); !strings.Contains(result.Stdout, text) {
		return fmt.Errorf("want %q, but %s", text, result)
	}
	return nil
}
