package pod

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ctrldev/ctrldev/internal/agent"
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
	port, err := proc.FreePort()
	must(err)
	program, err := agent.Build(t.Context(), state.HomeAt(dir), build.Host())
	must(err)
	const key = agent.Key("the project's")
	delivered := filepath.Join(dir, "delivered")
	supervisor := proc.Command(t.Context(), program, "run", agent.Loopback(port), key.Lock(), delivered, filepath.Join(dir, "seed"), delivered)
	must(supervisor.Start())
	t.Cleanup(func() { _ = supervisor.Wait() })
	dial := func(context.Context) (net.Conn, error) { return net.Dial("tcp", agent.Loopback(port)) }
	c := control{agent.NewClient(key, dial)}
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

	// Without a way to the host, each binary is a delta of the last, whatever the pod has lost meanwhile.
	s := &session{control: &c, ui: term.Discard(), binary: build.Binary{Path: filepath.Join(dir, "built")}}
	for i, content := range []string{strings.Repeat("first ", 100), strings.Repeat("first ", 100) + "and second", "third"} {
		if must(os.WriteFile(s.binary.Path, []byte(content), 0o600)); i == 2 {
			must(os.Remove(delivered))
		}
		must(s.deliver(t.Context()))
		if got, _ := os.ReadFile(delivered); string(got) != content {
			t.Errorf("delivered %q, want %q", got, content)
		}
	}

	stranger := control{agent.NewClient(agent.Key(key.Lock()), dial)}
	_, sendErr := stranger.send(t.Context(), nil, []byte("another's"))
	_, delveErr := stranger.Open(t.Context(), "/delve")
	for _, err := range []error{sendErr, delveErr, stranger.start(t.Context())} {
		if err == nil || !strings.Contains(err.Error(), "answers only") {
			t.Errorf("without the key: %v", err)
		}
	}
}
