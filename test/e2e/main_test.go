package e2e_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestMain(m *testing.M) {
	// The lanes bound what runs at once. A test that waits for its turn counts towards this limit, and must not block another.
	if err := flag.Set("test.parallel", "1000"); err != nil {
		panic(err)
	}
	m.Run()
}

// runVariant runs a subtest only under the build tag `release`. Another test must show the same capability for every change.
func runVariant(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	if release {
		t.Run(name, test)
	}
}

// reloadPatience allows for generating and compiling on a busy machine.
const reloadPatience = 5 * time.Minute

// awaitField waits until `kubectl get` shows a value at a JSON path.
func awaitField(t *testing.T, p *harness.Project, object, path, want string) {
	t.Helper()
	harness.EventuallyWithin(t, reloadPatience, func() error {
		if result := p.Try(t, "kubectl", "get", object, "-o", "jsonpath={"+path+"}"); result.Stdout != want {
			return fmt.Errorf("want %s, got %s", want, result)
		}
		return nil
	})
}
