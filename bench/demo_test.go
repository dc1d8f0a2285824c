//go:build bench

package bench

import (
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/test/harness"
)

// compiled holds what a Go cache would: a package once for each directory that it, or any package below it, comes from.
type compiled map[string]bool

// add returns the import paths that building the packages in dir would add. It compiles nothing.
func (c compiled) add(t *testing.T, dir string, args ...string) (added []string) {
	t.Helper()
	list := append([]string{"list", "-deps", "-f", "{{.ImportPath}}\t{{.Dir}}{{range .Imports}}\t{{.}}{{end}}"}, args...)
	out, err := proc.Output(build.Go(t.Context(), dir, build.Host(), list...))
	harness.Must(t, err)
	ids := map[string]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		name, inputs := fields[0], []string{fields[1]}
		for _, imported := range fields[2:] {
			inputs = append(inputs, ids[imported])
		}
		if ids[name] = state.Digest(inputs...); !c[ids[name]] {
			c[ids[name]], added = true, append(added, name)
		}
	}
	return added
}

// TestDemoPackages counts the packages that `make demo` compiles on a machine that has only a module proxy.
func TestDemoPackages(t *testing.T) {
	const limit = 4500
	store := envtest.New(state.Home{}, term.Discard(), envtest.Options{})
	plane, err := store.FetchModules(t.Context(), t.TempDir(), "1.37", envtest.Etcd, envtest.APIServer, envtest.ControllerManager, envtest.Scheduler)
	harness.Must(t, err)

	cache := compiled{}
	own := cache.add(t, harness.Root(t), "-tags=disable_grpc_modules", "./cmd/ctrldev")
	sample := cache.add(t, harness.Sample(t).Dir, "./...")
	servers := cache.add(t, plane.Dir, plane.Mains...)
	t.Logf("ctrldev %d, then the sample %d, then the control plane %d: %d packages (target: at most %d)", len(own), len(sample), len(servers), len(cache), limit)
	if len(cache) > limit {
		t.Errorf("that is %d too many", len(cache)-limit)
	}
	if strings.Contains(strings.Join(append(sample, servers...), "\n")+"\n", "k8s.io/client-go/kubernetes\n") {
		t.Error("client-go is compiled again: a module below it has another version than in ctrldev's go.mod")
	}
}
