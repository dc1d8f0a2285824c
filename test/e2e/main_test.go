package e2e_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestMain(m *testing.M) {
	// The lanes bound what runs at once. A test that waits for its lane counts towards this limit, and must not block the other.
	if err := flag.Set("test.parallel", "100"); err != nil {
		panic(err)
	}
	m.Run()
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
