// Package relay accepts connections, and joins them to others.
package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// acceptPause follows a failure to accept, which most likely is a lack of files.
const acceptPause = 10 * time.Millisecond

// Serve calls handle for each connection to listener, and closes the connection afterwards. The end of ctx closes
// them all, and the listener. stop does so too, and returns when the port is free and each handler has returned.
func Serve(ctx context.Context, listener net.Listener, handle func(context.Context, net.Conn)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var handlers sync.WaitGroup
	handlers.Go(func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(acceptPause)
				continue
			}
			handlers.Go(func() {
				defer func() { _ = conn.Close() }()
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				handle(ctx, conn)
			})
		}
	})
	return func() {
		_ = listener.Close()
		cancel()
		handlers.Wait()
	}
}

// Join carries requests to a server and its answers to a client, until the server has no more to say or ctx ends.
// It closes the server. Only a failure before the first byte of an answer is an error: a later one is a client that left.
func Join(ctx context.Context, client io.Writer, requests io.Reader, server net.Conn) error {
	defer func() { _ = server.Close() }()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	go func() {
		_, err := io.Copy(server, requests)
		if half, ok := server.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite()
		} else {
			_ = server.Close()
		}
	}()
	if answered, err := io.Copy(client, server); answered == 0 && !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
