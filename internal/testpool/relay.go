package testpool

import (
	"context"
	"io"
	"net"
	"sync"
)

// gate is a listener whose connections end with it.
type gate struct {
	listener net.Listener
	cancel   context.CancelFunc
	handlers sync.WaitGroup
}

// openGate calls handle for each connection to listener, and closes the connection afterwards.
func openGate(ctx context.Context, listener net.Listener, handle func(context.Context, net.Conn)) *gate {
	ctx, cancel := context.WithCancel(ctx)
	g := &gate{listener: listener, cancel: cancel}
	g.handlers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			g.handlers.Go(func() {
				defer func() { _ = conn.Close() }()
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				handle(ctx, conn)
			})
		}
	})
	return g
}

// close frees the port at once, so that a restarted Environment can have it.
func (g *gate) close() {
	_ = g.listener.Close()
	g.cancel()
	g.handlers.Wait()
}

// relay joins a client to a server until the server has no more to say or ctx ends. It reads the client through requests.
func relay(ctx context.Context, client net.Conn, requests io.Reader, server net.Conn) {
	defer func() { _ = server.Close() }()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	go func() {
		_, _ = io.Copy(server, requests)
		if half, ok := server.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(client, server)
}
