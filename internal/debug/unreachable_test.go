package debug_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc/jsonrpc"
	"strings"
	"testing"
	"time"

	"github.com/go-delve/delve/service/rpc2"

	"github.com/ctrldev/ctrldev/internal/debug"
)

func TestClientHearsOfADelveThatDoesNotStart(t *testing.T) {
	const cause = "no such socket"
	proxy, err := debug.Listen(t.Context(), debug.Options{
		Patience: time.Millisecond,
		Dial:     func(context.Context) (net.Conn, error) { return nil, errors.New(cause) },
	})
	must(t, err)
	defer func() { must(t, proxy.Close()) }()
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", proxy.Port()))
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		return conn
	}

	err = jsonrpc.NewClient(dial()).Call("RPCServer.State", rpc2.StateIn{}, &rpc2.StateOut{})
	if !strings.Contains(fmt.Sprint(err), cause) {
		t.Errorf("JSON-RPC was answered with %v", err)
	}

	const request = `{"seq":1,"type":"request","command":"initialize"}`
	conn := dial()
	_, err = fmt.Fprintf(conn, "Content-Length: %d\r\n\r\n%s", len(request), request)
	must(t, err)
	answer, err := io.ReadAll(conn)
	must(t, err)
	for _, want := range []string{`"request_seq":1`, `"success":false`, cause, "terminated"} {
		if !strings.Contains(string(answer), want) {
			t.Errorf("DAP was answered without %s: %s", want, answer)
		}
	}
}
