// Package debugclient debugs a program as IDEs do: over DAP like VS Code, and over Delve's JSON-RPC like GoLand.
package debugclient

import (
	"net"
	"strconv"
	"testing"
	"time"
)

// patience covers a rebuild on a busy machine.
const patience = 4 * time.Minute

// Location is a line of a file, by its path on the host.
type Location struct {
	File string
	Line int
}

// Client is an attached debugger. A call that fails ends the test. A client is for one goroutine.
type Client interface {
	// SetBreakpoints replaces all breakpoints, whether the program runs or not.
	SetBreakpoints(t testing.TB, at ...Location)
	// AwaitStop returns where the program stops next. It also follows a restart that came while the client was paused.
	AwaitStop(t testing.TB) Location
	// Eval returns the value of an expression in the stopped frame. A string comes without quotes.
	Eval(t testing.TB, expression string) string
	Continue(t testing.TB)
	// Next steps over a line; AwaitStop tells where that ended.
	Next(t testing.TB)
	// Pause halts the program; AwaitStop tells where.
	Pause(t testing.TB)
	// Restart is the IDE's restart button.
	Restart(t testing.TB)
	// Detach leaves politely, but without removing breakpoints or continuing.
	Detach(t testing.TB)
	// Kill is the IDE's stop button.
	Kill(t testing.TB)
	// Vanish closes the connection without a word.
	Vanish()
}

// Attach connects to a port on loopback, sets breakpoints and lets the program run.
type Attach func(t testing.TB, port int, breakpoints ...Location) Client

// Protocols returns both kinds of client by name, for subtests.
func Protocols() map[string]Attach { return map[string]Attach{"DAP": DAP, "JSON-RPC": RPC} }

func dial(t testing.TB, port int) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		t.Fatalf("attaching: %v", err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func receive[T any](t testing.TB, from <-chan T, what string) T {
	t.Helper()
	select {
	case value, ok := <-from:
		if !ok {
			t.Fatalf("the session ended while waiting for %s", what)
		}
		return value
	case <-time.After(patience):
		t.Fatalf("no %s after %s", what, patience)
		panic("unreachable")
	}
}
