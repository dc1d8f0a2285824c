package debug_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-delve/delve/service/api"
	"github.com/go-delve/delve/service/rpc2"

	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/test/harness/debugclient"
)

func eachProtocol(t *testing.T, wait bool, test func(*testing.T, *rig, func(...string) debugclient.Client)) {
	t.Parallel()
	for name, attach := range debugclient.Protocols() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, wait)
			test(t, r, func(comments ...string) debugclient.Client {
				t.Helper()
				var breakpoints []debugclient.Location
				for _, comment := range comments {
					breakpoints = append(breakpoints, line(t, comment))
				}
				return attach(t, r.proxy.Port(), breakpoints...)
			})
		})
	}
}

func awaitStop(t *testing.T, c debugclient.Client, comment, version string) {
	t.Helper()
	equal(t, "the stop", c.AwaitStop(t), line(t, comment))
	equal(t, "the version", c.Eval(t, "main.version"), version)
}

func TestBreakpointsSurviveRestarts(t *testing.T) {
	eachProtocol(t, false, func(t *testing.T, r *rig, attach func(...string) debugclient.Client) {
		r.awaitRunning("one")
		c := attach("start", "visit")
		r.ask("visit")
		awaitStop(t, c, "visit", "one")
		paused := r.eventsOf(debug.Paused)
		equal(t, "the pause", paused[len(paused)-1], debug.Event{Kind: debug.Paused, File: line(t, "visit").File, Line: line(t, "visit").Line})
		c.Continue(t)
		r.awaitRunning("one")

		t.Log("while it runs; the first line of main shows that breakpoints come before the program")
		r.restart("two")
		awaitStop(t, c, "start", "two")

		t.Log("while it is stopped")
		r.restart("one")
		awaitStop(t, c, "start", "one")

		t.Log("the program runs on although the client has not asked for that")
		c.SetBreakpoints(t, line(t, "visit"))
		r.restart("two")
		r.awaitRunning("two")
		c.SetBreakpoints(t, line(t, "tick"))
		awaitStop(t, c, "tick", "two")
		c.Next(t)
		awaitStop(t, c, "print", "two")
		equal(t, "attachments", len(r.eventsOf(debug.Attached)), 1)
		equal(t, "exits and detachments", len(r.eventsOf(debug.Exited))+len(r.eventsOf(debug.Detached)), 0)
	})
}

func TestBreakpointReturnsWithItsStatement(t *testing.T) {
	eachProtocol(t, false, func(t *testing.T, r *rig, attach func(...string) debugclient.Client) {
		c := attach("visit")
		r.restart("blank")
		equal(t, "the lost line", r.awaitEvent(debug.BreakpointLost, 1).Line, line(t, "visit").Line)
		r.restart("two")
		r.ask("visit")
		awaitStop(t, c, "visit", "two")
	})
}

func TestProgramRunsOnAfterEveryWayToLeave(t *testing.T) {
	eachProtocol(t, false, func(t *testing.T, r *rig, attach func(...string) debugclient.Client) {
		for i, leave := range []func(debugclient.Client){
			func(c debugclient.Client) { c.Detach(t) },
			func(c debugclient.Client) { c.Kill(t) },
			func(c debugclient.Client) { c.Vanish() },
			func(c debugclient.Client) { c.Continue(t); c.Vanish() },
			func(c debugclient.Client) { c.Next(t); c.Vanish() },
			func(debugclient.Client) { attach().Vanish() },
			func(debugclient.Client) { must(t, r.proxy.Close()) },
		} {
			c := attach("tick")
			awaitStop(t, c, "tick", "one")
			leave(c)
			r.awaitEvent(debug.Detached, i+1)
			r.awaitRunning("one")
		}
		equal(t, "starts", strings.Count(r.output(), "start one"), 1)
	})
}

func TestWaitHoldsOnlyForTheFirstClient(t *testing.T) {
	eachProtocol(t, true, func(t *testing.T, r *rig, attach func(...string) debugclient.Client) {
		r.restart("two")
		// Neither a probe nor a browser is a client.
		for _, greeting := range []string{"", "GET / HTTP/1.1\r\n\r\n"} {
			conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", r.proxy.Port()))
			must(t, err)
			_, err = conn.Write([]byte(greeting))
			must(t, errors.Join(err, conn.Close()))
		}
		c := attach("start")
		awaitStop(t, c, "start", "two")
		equal(t, "attachments", len(r.eventsOf(debug.Attached)), 1)
		c.Detach(t)
		r.restart("one")
		r.awaitRunning("one")
	})
}

func TestPanicWithoutClient(t *testing.T) {
	t.Parallel()
	r := newRig(t, false)
	r.ask("panic")
	equal(t, "the exit status", r.awaitEvent(debug.Exited, 1).Status, 2)
	equal(t, "panics shown", strings.Count(r.output(), "panic: asked to"), 1)
	r.whileCut(func() {})
	r.restart("two")
	r.awaitRunning("two")
	equal(t, "exits", len(r.eventsOf(debug.Exited)), 1)
}

func TestClientOutlivesPanic(t *testing.T) {
	eachProtocol(t, false, func(t *testing.T, r *rig, attach func(...string) debugclient.Client) {
		crash := func(c debugclient.Client, count int) {
			t.Helper()
			r.ask("panic")
			c.AwaitStop(t)
			paused := r.eventsOf(debug.Paused)
			equal(t, "the pause", paused[len(paused)-1], debug.Event{Kind: debug.Paused, Panic: true, File: line(t, "panic").File, Line: line(t, "panic").Line})
			c.Continue(t)
			r.awaitEvent(debug.Exited, count)
		}
		c := attach("visit")
		crash(c, 1)
		r.restart("two")
		r.ask("visit")
		awaitStop(t, c, "visit", "two")
		c.Continue(t)

		t.Log("breakpoints change while there is no program")
		crash(c, 2)
		c.SetBreakpoints(t, line(t, "start"))
		r.restart("one")
		awaitStop(t, c, "start", "one")
		c.Continue(t)

		t.Log("a new client gets a new run")
		crash(c, 3)
		c.Detach(t)
		awaitStop(t, attach("start"), "start", "one")
	})
}

func TestClientRestartsAndPauses(t *testing.T) {
	eachProtocol(t, false, func(t *testing.T, r *rig, attach func(...string) debugclient.Client) {
		r.awaitRunning("one")
		c := attach("start")
		c.Restart(t)
		awaitStop(t, c, "start", "one")
		r.locked(func() { equal(t, "calls of BeforeRelaunch", r.relaunches, 1) })
		c.Continue(t)
		r.awaitRunning("one")
		pauses := len(r.eventsOf(debug.Paused))
		c.Pause(t)
		c.AwaitStop(t)
		r.awaitEvent(debug.Paused, pauses+1)
		c.Continue(t)
		r.awaitRunning("one")
	})
}

func TestConnectionToDelveDrops(t *testing.T) {
	eachProtocol(t, false, func(t *testing.T, r *rig, attach func(...string) debugclient.Client) {
		c := attach("visit")
		r.awaitRunning("one")
		r.whileCut(func() { r.awaitRunning("one") })
		// The proxy halts the program to set the breakpoints again, and answers the client only after that.
		r.awaitDial()
		c.Pause(t)
		c.AwaitStop(t)
		c.Continue(t)
		r.awaitRunning("one")

		t.Log("a breakpoint hits meanwhile")
		r.whileCut(func() {
			r.ask("visit")
			eventually(t, "Delve stops unattended", func() bool { return strings.Contains(r.output(), "execution is paused") })
		})
		awaitStop(t, c, "visit", "one")
		c.Continue(t)
		r.awaitRunning("one")
		equal(t, "visits", strings.Count(r.output(), "visit one"), 1)
		equal(t, "starts", strings.Count(r.output(), "start one"), 1)
	})
}

func TestDelveIsReplaced(t *testing.T) {
	eachProtocol(t, false, func(t *testing.T, r *rig, attach func(...string) debugclient.Client) {
		r.awaitRunning("one")
		c := attach("start")
		r.awaitRunning("one")
		r.stopDelve()
		r.startDelve()
		awaitStop(t, c, "start", "one")

		t.Log("it shuts down in order, and a save comes while it is away")
		must(t, r.delve.Process.Signal(syscall.SIGTERM))
		must(t, r.delve.Wait())
		must(t, r.proxy.Restart(t.Context(), func(context.Context) error {
			defer r.startDelve()
			return r.install("two")
		}))
		awaitStop(t, c, "start", "two")
		equal(t, "exits", len(r.eventsOf(debug.Exited)), 0)
	})
}

func TestFailedRestarts(t *testing.T) {
	eachProtocol(t, false, func(t *testing.T, r *rig, attach func(...string) debugclient.Client) {
		c := attach("visit")
		r.awaitRunning("one")
		refused := errors.New("no room")
		equal(t, "the error", r.proxy.Restart(t.Context(), func(context.Context) error { return refused }), refused)
		r.awaitRunning("one")
		equal(t, "starts", strings.Count(r.output(), "start one"), 1)

		err := r.proxy.Restart(t.Context(), func(context.Context) error { return os.Remove(r.path("program")) })
		if err == nil || !strings.Contains(err.Error(), "could not restart") {
			t.Fatalf("restarting without a binary: %v", err)
		}
		r.restart("two")
		r.ask("visit")
		awaitStop(t, c, "visit", "two")
	})
}

// Delve's own client is that of `dlv connect`. It sets breakpoints by address, and waits for events after each command.
func TestDelvesOwnClient(t *testing.T) {
	t.Parallel()
	r := newRig(t, false)
	r.awaitRunning("one")
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", r.proxy.Port()))
	must(t, err)
	must(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	c := rpc2.NewClientFromConn(conn)
	c.SetEventsFn(func(*api.Event) {})
	create := func(place, condition string) *api.Breakpoint {
		found, _, err := c.FindLocation(api.EvalScope{GoroutineID: -1}, place, true, nil)
		must(t, err)
		breakpoint, err := c.CreateBreakpoint(&api.Breakpoint{Addrs: found[0].PCs, Cond: condition})
		must(t, err)
		return breakpoint
	}
	_, err = c.ToggleBreakpoint(create("main.main", "").ID)
	must(t, err)
	conditional := create("main.tick", "n == 1000000")
	conditional.Cond = "n == 2"
	must(t, c.AmendBreakpoint(conditional))

	for _, version := range []string{"two", "one"} {
		r.restart(version)
		state := <-c.Continue()
		must(t, state.Err)
		equal(t, "the breakpoint", state.CurrentThread.Breakpoint.ID, conditional.ID)
		n, err := c.EvalVariable(api.EvalScope{GoroutineID: -1}, "n", api.LoadConfig{})
		must(t, err)
		equal(t, "n", n.Value, "2")
	}

	t.Log("a pause outlasts a dropped connection")
	before := r.output()
	r.whileCut(func() {})
	state, err := c.GetState()
	must(t, err)
	equal(t, "the function", state.CurrentThread.Function.Name(), "main.tick")
	equal(t, "the output", r.output(), before)
	must(t, c.Disconnect(true))
	r.awaitRunning("one")
}

func TestTakenPort(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	_, err = debug.Listen(t.Context(), debug.Options{Port: listener.Addr().(*net.TCPAddr).Port})
	if err == nil || !strings.Contains(err.Error(), "is taken") || !strings.Contains(failure.Hints(err)[0], "--port") {
		t.Fatalf("got %v", err)
	}
}
