package debugclient

import (
	"net/rpc"
	"net/rpc/jsonrpc"
	"testing"

	"github.com/go-delve/delve/service/api"
	"github.com/go-delve/delve/service/rpc2"
)

type rpcClient struct {
	client *rpc.Client
	// run is the blocking command in flight, if the client takes the program to be running.
	run *rpc.Call
	ids []int
}

// RPC attaches as GoLand does: it keeps a blocking continue in flight, and halts the program to change breakpoints.
func RPC(t testing.TB, port int, breakpoints ...Location) Client {
	t.Helper()
	c := &rpcClient{client: jsonrpc.NewClient(dial(t, port))}
	c.call(t, "SetApiVersion", api.SetAPIVersionIn{APIVersion: 2}, &api.SetAPIVersionOut{})
	var out rpc2.StateOut
	if c.call(t, "State", rpc2.StateIn{NonBlocking: true}, &out); out.State.Running {
		c.Pause(t)
	}
	c.SetBreakpoints(t, breakpoints...)
	c.Continue(t)
	return c
}

func (c *rpcClient) call(t testing.TB, method string, args, reply any) {
	t.Helper()
	if call := receive(t, c.client.Go("RPCServer."+method, args, reply, nil).Done, "answer to "+method); call.Error != nil {
		t.Fatalf("%s: %v", method, call.Error)
	}
}

func (c *rpcClient) start(command string) {
	if c.run == nil {
		c.run = c.client.Go("RPCServer.Command", api.DebuggerCommand{Name: command}, &rpc2.CommandOut{}, nil)
	}
}

func (c *rpcClient) SetBreakpoints(t testing.TB, at ...Location) {
	t.Helper()
	if c.run != nil {
		c.Pause(t)
		c.AwaitStop(t)
		defer c.Continue(t)
	}
	for _, id := range c.ids {
		c.call(t, "ClearBreakpoint", rpc2.ClearBreakpointIn{Id: id}, &rpc2.ClearBreakpointOut{})
	}
	c.ids = nil
	for _, location := range at {
		var out rpc2.CreateBreakpointOut
		c.call(t, "CreateBreakpoint", rpc2.CreateBreakpointIn{Breakpoint: api.Breakpoint{File: location.File, Line: location.Line}}, &out)
		c.ids = append(c.ids, out.Breakpoint.ID)
	}
}

// AwaitStop presses Resume if the client is paused, since this protocol cannot tell it of a restart.
func (c *rpcClient) AwaitStop(t testing.TB) Location {
	t.Helper()
	c.start(api.Continue)
	call := receive(t, c.run.Done, "stop")
	c.run = nil
	state := call.Reply.(*rpc2.CommandOut).State
	if call.Error != nil || state.CurrentThread == nil {
		t.Fatalf("the run ended with error %v, exited: %t", call.Error, state.Exited)
	}
	return Location{state.CurrentThread.File, state.CurrentThread.Line}
}

func (c *rpcClient) Eval(t testing.TB, expression string) string {
	t.Helper()
	var out rpc2.EvalOut
	config := &api.LoadConfig{FollowPointers: true, MaxVariableRecurse: 1, MaxStringLen: 512, MaxArrayValues: 64, MaxStructFields: -1}
	c.call(t, "Eval", rpc2.EvalIn{Scope: api.EvalScope{GoroutineID: -1}, Expr: expression, Cfg: config}, &out)
	if out.Variable.Value != "" {
		return out.Variable.Value
	}
	return out.Variable.SinglelineString()
}

func (c *rpcClient) Continue(testing.TB) { c.start(api.Continue) }

func (c *rpcClient) Next(testing.TB) { c.start(api.Next) }

func (c *rpcClient) Pause(t testing.TB) {
	t.Helper()
	c.call(t, "Command", api.DebuggerCommand{Name: api.Halt}, &rpc2.CommandOut{})
}

func (c *rpcClient) Restart(t testing.TB) {
	t.Helper()
	if c.run != nil {
		c.Pause(t)
		c.AwaitStop(t)
	}
	c.call(t, "Restart", rpc2.RestartIn{Rebuild: true}, &rpc2.RestartOut{})
	c.Continue(t)
}

func (c *rpcClient) Detach(t testing.TB) {
	t.Helper()
	c.call(t, "Detach", rpc2.DetachIn{}, &rpc2.DetachOut{})
	c.Vanish()
}

func (c *rpcClient) Kill(t testing.TB) {
	t.Helper()
	c.call(t, "Detach", rpc2.DetachIn{Kill: true}, &rpc2.DetachOut{})
	c.Vanish()
}

func (c *rpcClient) Vanish() { _ = c.client.Close() }
