package pool

import (
	"context"
	"net"
	"strconv"
	"time"
)

// heldPorts are listeners that nobody accepts from yet.
//
// envtest sends its first health check before it starts a server, and waits 100 ms after one that is refused.
// A check that finds a held port waits in the kernel's queue instead, and is answered as soon as the claim is.
type heldPorts struct {
	listeners map[string]net.Listener
	cancel    func()
}

// serveHold listens on the ports until the suite's next claim, or the end of the hold.
func (s *server) serveHold(ctx context.Context, shim peer, h *hold) {
	ctx, cancel := context.WithDeadline(ctx, h.Until)
	defer cancel()
	held := &heldPorts{listeners: map[string]net.Listener{}, cancel: cancel}
	// In one step, because a shim that has stopped waiting may already have sent its claim.
	s.amend(func() {
		if h.Network != network() || !time.Now().Before(h.Until) {
			cancel()
			return
		}
		s.endHold(h.Suite, "")
		s.holds[h.Suite] = held
		for _, port := range h.Ports {
			address := net.JoinHostPort(loopback, strconv.Itoa(port))
			if listener, err := net.Listen("tcp", address); err == nil {
				held.listeners[address] = listener
			}
		}
	})
	_ = shim.conn.Close()

	<-ctx.Done()
	s.amend(func() {
		if s.holds[h.Suite] == held {
			s.endHold(h.Suite, "")
		}
	})
}

// endHold frees a suite's ports, but returns the listener on keep if it has one. The caller holds s.mu.
func (s *server) endHold(suite int, keep string) (kept net.Listener) {
	held := s.holds[suite]
	if held == nil {
		return nil
	}
	delete(s.holds, suite)
	held.cancel()
	for address, listener := range held.listeners {
		if address == keep {
			kept = listener
		} else {
			_ = listener.Close()
		}
	}
	return kept
}

// listen returns a listener on the address at which the pool is to stand in for one of a suite's servers.
func (s *server) listen(suite int, address string) (listener net.Listener, err error) {
	s.amend(func() { listener = s.endHold(suite, address) })
	if listener != nil {
		return listener, nil
	}
	return net.Listen("tcp", address)
}
