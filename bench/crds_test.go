//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/test/harness"
)

// TestManyCRDs checks that `up` grows no faster than the number of CRDs that it installs.
func TestManyCRDs(t *testing.T) {
	const few, many = 10, 100
	// Linear growth costs the same for each CRD; the rest allows for noise.
	const target = 1.5
	p := harness.Fixture(t, "../test/e2e/testdata/overlay")
	up := func() time.Duration { return p.Run(t, "up", "--cluster=local", "--run=none").Took }

	perCRD := map[int]float64{}
	for _, count := range []int{few, many} {
		p.Write(t, "deploy/many.yaml", "")
		up()
		base := up()
		p.Write(t, "deploy/many.yaml", manyCRDs(count))
		install, again := up(), up()
		p.Run(t, "down")
		perCRD[count] = (install - base).Seconds() / float64(count)
		t.Logf("%d CRDs: up %.2f s, %.0f ms for each; up with nothing changed %.2f s", count, install.Seconds(), 1000*perCRD[count], again.Seconds())
	}
	if ratio := perCRD[many] / perCRD[few]; ratio > target {
		t.Errorf("each of %d CRDs costs %.2fx as much as each of %d; the target is %.1fx", many, ratio, few, target)
	}
}

// manyCRDs returns CRDs of fifty documented fields each.
func manyCRDs(count int) string {
	var fields, text strings.Builder
	for i := range 50 {
		fmt.Fprintf(&fields, "field%d: {type: string, description: %s}, ", i, strings.Repeat("word ", 20))
	}
	for i := range count {
		fmt.Fprintf(&text, `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kind%[1]ds.many.example.com}
spec:
  group: many.example.com
  names: {kind: Kind%[1]d, plural: kind%[1]ds}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {%[2]s}}}}]
`, i, fields.String())
	}
	return text.String()
}
