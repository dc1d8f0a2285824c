package debug

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"slices"
	"strings"
	"time"

	"github.com/go-delve/delve/pkg/proc"
	"github.com/go-delve/delve/service/api"
	"github.com/go-delve/delve/service/rpc2"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	rpcPrefix = "RPCServer."
	heartbeat = 5 * time.Second
	// haltRetry is how soon a halt is repeated. Delve forgets one that comes just as the program resumes.
	haltRetry = 100 * time.Millisecond
	// relaunchLimit allows for reading the symbols of a large program on a starved node.
	relaunchLimit = 3 * time.Minute
)

type dialer func(context.Context) (net.Conn, error)

// control is the proxy's own connection to Delve.
type control struct {
	client *rpc.Client
	// alive ends with the connection.
	alive context.Context
	close context.CancelFunc
}

// watchedConn tells when the other side is gone, which an idle rpc.Client keeps to itself.
type watchedConn struct {
	net.Conn
	broken func()
}

func (c watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.broken()
	}
	return n, err
}

// dialControl returns once Delve has answered: a port-forward accepts connections with nothing behind it.
func dialControl(ctx context.Context, dial dialer) (*control, error) {
	c := &control{}
	c.alive, c.close = context.WithCancel(ctx)
	conn, err := c.dial(dial)
	if err != nil {
		c.close()
		return nil, err
	}
	c.client = jsonrpc.NewClient(watchedConn{conn, c.close})
	context.AfterFunc(c.alive, func() { _ = conn.Close() })
	if err := c.ping(); err != nil {
		c.close()
		return nil, err
	}
	go wait.Until(func() { _ = c.ping() }, heartbeat, c.alive.Done())
	return c, nil
}

// dial opens a connection under a context that lasts as long as c does.
func (c *control) dial(dial dialer) (net.Conn, error) {
	stalled := time.AfterFunc(stallLimit, c.close)
	defer stalled.Stop()
	return dial(c.alive)
}

func (c *control) ping() error {
	return c.call("IsMulticlient", rpc2.IsMulticlientIn{}, &rpc2.IsMulticlientOut{}, stallLimit)
}

func (c *control) start(method string, args, reply any) <-chan *rpc.Call {
	return c.client.Go(rpcPrefix+method, args, reply, nil).Done
}

// call returns Delve's refusal or errLost.
func (c *control) call(method string, args, reply any, limit time.Duration) error {
	stalled := time.AfterFunc(limit, c.close)
	defer stalled.Stop()
	select {
	case call := <-c.start(method, args, reply):
		return callError(call)
	case <-c.alive.Done():
		return errLost
	}
}

func callError(call *rpc.Call) error {
	if refusal := rpc.ServerError(""); call.Error == nil || errors.As(call.Error, &refusal) {
		return call.Error
	}
	return errLost
}

func (c *control) state() (*api.DebuggerState, error) {
	var out rpc2.StateOut
	err := c.call("State", rpc2.StateIn{NonBlocking: true}, &out, stallLimit)
	if err == nil && out.State != nil {
		return out.State, nil
	} else if err == nil || errors.Is(err, errLost) {
		return nil, errLost
	}
	// Delve refuses only when it has no process.
	state := &api.DebuggerState{Exited: true}
	if _, status, found := strings.Cut(err.Error(), "has exited with status "); found {
		_, _ = fmt.Sscan(status, &state.ExitStatus)
	}
	return state, nil
}

// halt returns once the program is stopped or gone, whoever had resumed it.
func (c *control) halt() (*api.DebuggerState, error) {
	stalled := time.AfterFunc(stallLimit, c.close)
	defer stalled.Stop()
	for {
		state, err := c.state()
		if err != nil || !state.Running {
			return state, err
		}
		select {
		case <-c.start("Command", api.DebuggerCommand{Name: api.Halt}, &rpc2.CommandOut{}):
		case <-time.After(haltRetry):
		}
	}
}

// resume returns once the program runs. The channel delivers the call when it stops.
func (c *control) resume() (<-chan *rpc.Call, error) {
	stopped := c.start("Command", api.DebuggerCommand{Name: api.Continue}, &rpc2.CommandOut{})
	// Delve reads the next request only when the program is under way.
	return stopped, c.ping()
}

func (c *control) relaunch() error {
	return c.call("Restart", rpc2.RestartIn{}, &rpc2.RestartOut{}, relaunchLimit)
}

// clearBreakpoints leaves only Delve's own, which catch panics.
func (c *control) clearBreakpoints() error {
	var out rpc2.ListBreakpointsOut
	if err := c.call("ListBreakpoints", rpc2.ListBreakpointsIn{}, &out, stallLimit); err != nil {
		return errLost
	}
	for _, breakpoint := range out.Breakpoints {
		if breakpoint.ID <= 0 {
			continue
		}
		if err := c.call("ClearBreakpoint", rpc2.ClearBreakpointIn{Id: breakpoint.ID}, &rpc2.ClearBreakpointOut{}, stallLimit); errors.Is(err, errLost) {
			return err
		}
	}
	return nil
}

// atEntry says that the program has not run yet.
func atEntry(state *api.DebuggerState) bool { return state.StopReason == proc.StopLaunched.String() }

// halted says that nothing but a request to halt stopped the program.
func halted(state *api.DebuggerState) bool {
	return state.StopReason == proc.StopManual.String() &&
		!slices.ContainsFunc(state.Threads, func(t *api.Thread) bool { return t.Breakpoint != nil })
}

// atTracepoint says that the program stopped only to have something logged.
func atTracepoint(state *api.DebuggerState) bool {
	traced := false
	for _, thread := range state.Threads {
		if thread.Breakpoint != nil && !thread.Breakpoint.Tracepoint {
			return false
		}
		traced = traced || thread.Breakpoint != nil
	}
	return traced
}

// pauseEvent describes where the program has stopped.
func pauseEvent(state *api.DebuggerState) Event {
	event, thread := Event{Kind: Paused}, state.CurrentThread
	if thread == nil || halted(state) || atEntry(state) {
		return event
	}
	event.File, event.Line = thread.File, thread.Line
	if bp := thread.Breakpoint; bp != nil && (bp.Name == proc.UnrecoveredPanic || bp.Name == proc.FatalThrow) {
		event.Panic = true
		if g := state.SelectedGoroutine; g != nil {
			event.File, event.Line = g.UserCurrentLoc.File, g.UserCurrentLoc.Line
		}
	}
	return event
}
