package hostrun

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
)

const redialWait = 10 * time.Millisecond

// relay passes connections from one address to another until ctx ends. While expected says that
// the manager is on its way, a connection waits for it, so that a reload fails no write.
func relay(ctx context.Context, from, to string, expected func() bool) error {
	socket, err := net.Listen("tcp", from)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	go accept(socket, func(caller net.Conn) {
		if callee := redial(ctx, to, expected); callee != nil {
			join(caller, callee)
		}
	})
	return nil
}

// accept handles and then closes each connection, until the socket is closed.
func accept(socket net.Listener, handle func(net.Conn)) {
	for {
		conn, err := socket.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(redialWait) // out of files, most likely
		default:
			go func() {
				handle(conn)
				_ = conn.Close()
			}()
		}
	}
}

func redial(ctx context.Context, to string, expected func() bool) net.Conn {
	for {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", to); err == nil {
			return conn
		}
		if !expected() || proc.Sleep(ctx, redialWait) != nil {
			return nil
		}
	}
}

// join copies both ways until either side ends; TLS has no use for a half-closed connection.
func join(a, b net.Conn) {
	go func() {
		_, _ = io.Copy(a, b)
		_ = a.Close()
	}()
	_, _ = io.Copy(b, a)
	_ = b.Close()
}
