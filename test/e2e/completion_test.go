package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

// testCompletionFromCluster asks as a shell would, from outside p, whose sample must be up.
func testCompletionFromCluster(t *testing.T, p *harness.Project) {
	t.Helper()
	for line, want := range map[string]string{
		"trace ":                     "markdownview/sample\n:4\n",
		"trace -n kube-system ":      ":4\n",
		"logs --object mark":         "markdownview/sample\n:4\n",
		"kubectl get markdownviews ": "sample\n:4\n",
	} {
		// A completion gives up on a slow cluster.
		harness.Eventually(t, func() error {
			result := p.In(p.UserHome).Run(t, append([]string{"__completeNoDesc", "-C", p.Dir}, strings.Split(line, " ")...)...)
			if result.Stdout != want {
				return fmt.Errorf("want %q, but %s", want, result)
			}
			return nil
		})
	}
}
