//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/test/harness"
)

// TestInspectLargeModule times `inspect` on the sample with 300 more packages, each of five files
// of 300 lines and an envtest suite, all imported by the manager.
func TestInspectLargeModule(t *testing.T) {
	const packages, files, functions = 300, 5, 50
	const target = 2 * time.Second
	p := harness.Sample(t)
	imports := "package main\n\n"
	for i := range packages {
		dir := fmt.Sprintf("internal/part%d", i)
		imports += fmt.Sprintf("import _ \"example.com/markdownview/%s\"\n", dir)
		for j := range files {
			var text strings.Builder
			text.WriteString("package part\n\nimport \"fmt\"\n")
			for k := range functions {
				fmt.Fprintf(&text, "\n// F%[1]d_%[2]d is filler.\nfunc F%[1]d_%[2]d(name string) error {\n\tname += \"!\"\n\treturn fmt.Errorf(\"%%s\", name)\n}\n", j, k)
			}
			p.Write(t, fmt.Sprintf("%s/file%d.go", dir, j), text.String())
		}
		p.Write(t, dir+"/suite_test.go", `package part

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestPart(*testing.T) { _ = envtest.Environment{} }
`)
	}
	p.Write(t, "cmd/parts.go", imports)

	var took []time.Duration
	for range 5 {
		took = append(took, p.Run(t, "inspect").Contains(t, fmt.Sprintf("./internal/part%d", packages-1)).Took)
	}
	t.Logf("inspect on %d packages: %.2f s", packages, median(took).Seconds())
	if median(took) > target {
		t.Errorf("the target is %s", target)
	}
}
