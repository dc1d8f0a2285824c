package host

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/relay"
)

const redialWait = 10 * time.Millisecond

// relayCalls passes connections from one address to another until ctx ends. While expected says that
// the manager is on its way, a connection waits for it, so that a reload fails no write.
func relayCalls(ctx context.Context, from, to string, expected func() bool) error {
	socket, err := net.Listen("tcp", from)
	if err != nil {
		return err
	}
	relay.Serve(ctx, socket, func(ctx context.Context, caller net.Conn) { passCall(ctx, caller, to, expected) })
	return nil
}

func passCall(ctx context.Context, caller net.Conn, to string, expected func() bool) {
	for {
		if callee, err := new(net.Dialer).DialContext(ctx, "tcp", to); err == nil {
			_ = relay.Join(ctx, caller, caller, callee)
			return
		}
		if !expected() || proc.Sleep(ctx, redialWait) != nil {
			return
		}
	}
}

func (s *supervisor) relayWebhooks(ctx context.Context) error {
	for _, route := range s.spec.Routes {
		if err := relayCalls(ctx, address(s.spec.RelayHost, route.Relay), address(loopback, s.spec.hostPort(route.Target)), s.holding); err != nil {
			return fmt.Errorf("listening for webhook calls: %w", err)
		}
	}
	return nil
}
