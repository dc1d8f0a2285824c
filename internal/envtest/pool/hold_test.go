package pool

import (
	"context"
	"io"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/relay"
)

// holdTwo has a server hold two free ports for a suite. ended is closed when the hold is over.
func holdTwo(t *testing.T, h hold) (s *server, addresses []string, ended chan struct{}) {
	t.Helper()
	for len(h.Ports) < 2 {
		port, err := proc.FreePort()
		if err != nil {
			t.Fatal(err)
		}
		if len(h.Ports) == 0 || h.Ports[0] != port {
			h.Ports, addresses = append(h.Ports, port), append(addresses, net.JoinHostPort(loopback, strconv.Itoa(port)))
		}
	}
	s, ended = &server{holds: map[int]*heldPorts{}}, make(chan struct{})
	shim, pool := net.Pipe()
	go func() {
		defer close(ended)
		defer func() { _ = pool.Close() }()
		s.serveHold(t.Context(), peer{conn: pool}, &h)
	}()
	_, _ = io.Copy(io.Discard, shim)
	return s, addresses, ended
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

func TestHeldPortKeepsAnEarlyConnectionForTheClaim(t *testing.T) {
	s, addresses, ended := holdTwo(t, hold{Suite: 1, Network: network(), Until: time.Now().Add(time.Hour)})
	early, err := net.Dial("tcp", addresses[0])
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = early.Close() }()
	_ = early.SetDeadline(time.Now().Add(time.Minute))
	if _, err := s.listen(2, addresses[1]); err == nil {
		t.Error("another suite was given a held port")
	}

	listener, err := s.listen(1, addresses[0])
	if err != nil {
		t.Fatal(err)
	}
	if listens(addresses[1]) {
		t.Error("the port that was not claimed is still held")
	}
	<-ended
	defer relay.Serve(t.Context(), listener, func(_ context.Context, conn net.Conn) { _, _ = io.WriteString(conn, "ok") })()
	if answer, err := io.ReadAll(early); string(answer) != "ok" {
		t.Errorf("the early connection got %q, %v", answer, err)
	}
}

func TestPortsAreFreeWithoutAClaim(t *testing.T) {
	for name, test := range map[string]struct {
		network string
		lasts   time.Duration
	}{
		"at the end of the hold": {network(), 100 * time.Millisecond},
		"in another network":     {"net:[0]", time.Hour},
	} {
		_, addresses, ended := holdTwo(t, hold{Suite: 1, Network: test.network, Until: time.Now().Add(test.lasts)})
		select {
		case <-ended:
		case <-time.After(time.Minute):
		}
		if listens(addresses[0]) || listens(addresses[1]) {
			t.Errorf("%s: a port is held", name)
		}
	}
}

func TestLateHoldDoesNothing(t *testing.T) {
	s, addresses, _ := holdTwo(t, hold{Suite: 1, Network: network(), Until: time.Now().Add(time.Hour)})
	shim, _ := net.Pipe()
	if s.serveHold(t.Context(), peer{conn: shim}, &hold{Suite: 1, Network: network(), Until: time.Now()}); !listens(addresses[0]) {
		t.Error("it replaced the hold that came after it")
	}
}
