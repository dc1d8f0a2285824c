package relay_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"testing"

	"github.com/ctrldev/ctrldev/internal/proc/relay"
)

func listen(t *testing.T, handle func(context.Context, net.Conn)) (address string, stop func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	stop = relay.Serve(t.Context(), listener, handle)
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}

func TestAnswerFollowsAHalfClose(t *testing.T) {
	back, _ := listen(t, func(_ context.Context, conn net.Conn) {
		question, _ := io.ReadAll(conn)
		_, _ = conn.Write(bytes.ToUpper(question))
	})
	front, stop := listen(t, func(ctx context.Context, client net.Conn) {
		server, err := net.Dial("tcp", back)
		if err == nil {
			err = relay.Join(ctx, client, client, server)
		}
		if err != nil {
			t.Error(err)
		}
	})
	conn, err := net.Dial("tcp", front)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, "ping")
	_ = conn.(*net.TCPConn).CloseWrite()
	if answer, err := io.ReadAll(conn); string(answer) != "PING" {
		t.Errorf("got %q, %v", answer, err)
	}

	stop()
	again, err := net.Listen("tcp", front)
	if err != nil {
		t.Fatalf("the port is not free after stop: %v", err)
	}
	_ = again.Close()
}
