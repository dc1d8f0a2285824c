package pod

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// The real supervisor runs on loopback here.
func TestDeliverFallsBackToThePortForward(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	source, sourceErr := fs.Sub(supervisorSource, "supervisor")
	port, portErr := proc.FreePort()
	must(errors.Join(sourceErr, portErr))
	program, err := build.Program(t.Context(), state.HomeAt(dir), "supervisor", source, build.Host())
	must(err)
	delivered := filepath.Join(dir, "delivered")
	supervisor := proc.Command(t.Context(), program, "run", loopback(port), delivered, delivered)
	must(supervisor.Start())
	t.Cleanup(func() { _ = supervisor.Wait() })
	c := control{&http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", loopback(port))
	}}}}
	must(wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return c.stop(ctx) == nil, nil
	}))

	// The offer is on IPv4 only, so the second address is refused.
	for address, unreachable := range map[string]bool{"127.0.0.1": false, "::1": true} {
		content := fmt.Sprint("offered at ", address)
		s := &session{control: &c, ui: term.Discard(), host: cluster.Host{Listen: "127.0.0.1", Address: address}}
		s.binary.Path = filepath.Join(dir, "built")
		must(os.WriteFile(s.binary.Path, []byte(content), 0o600))
		must(s.deliver(t.Context()))
		if got, _ := os.ReadFile(delivered); string(got) != content || s.hostUnreachable != unreachable {
			t.Errorf("%s: delivered %q, by the port-forward: %t", address, got, s.hostUnreachable)
		}
	}
}
