package debugclient

import (
	"bufio"
	"encoding/json"
	"net"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-dap"
)

type dapClient struct {
	conn      net.Conn
	seq       int
	responses chan dap.ResponseMessage
	ready     chan struct{}
	stops     chan dap.StoppedEventBody
	// ids holds the numbers of the breakpoints, by file.
	ids           map[string][]int
	thread, frame int
}

// DAP attaches as VS Code does.
func DAP(t testing.TB, port int, breakpoints ...Location) Client {
	t.Helper()
	c := &dapClient{
		conn: dial(t, port), ids: map[string][]int{},
		responses: make(chan dap.ResponseMessage, 16), ready: make(chan struct{}, 16), stops: make(chan dap.StoppedEventBody, 1024),
	}
	go c.read()
	c.call(t, "initialize", dap.InitializeRequestArguments{ClientID: "vscode", AdapterID: "go", PathFormat: "path", LinesStartAt1: true, ColumnsStartAt1: true})
	c.call(t, "attach", json.RawMessage(`{"type":"go","request":"attach","mode":"remote"}`))
	receive(t, c.ready, "initialized event")
	c.SetBreakpoints(t, breakpoints...)
	c.call(t, "setFunctionBreakpoints", dap.SetFunctionBreakpointsArguments{Breakpoints: []dap.FunctionBreakpoint{}})
	c.call(t, "setExceptionBreakpoints", dap.SetExceptionBreakpointsArguments{Filters: []string{"unrecovered-panic", "runtime-fatal-throw"}})
	c.call(t, "configurationDone", dap.ConfigurationDoneArguments{})
	c.call(t, "threads", struct{}{})
	return c
}

// read ends the session where VS Code would.
func (c *dapClient) read() {
	defer close(c.responses)
	defer close(c.ready)
	defer close(c.stops)
	defer c.Vanish()
	for reader := bufio.NewReader(c.conn); ; {
		message, err := dap.ReadProtocolMessage(reader)
		if err != nil {
			return
		}
		switch message := message.(type) {
		case dap.ResponseMessage:
			c.responses <- message
		case *dap.InitializedEvent:
			c.ready <- struct{}{}
		case *dap.StoppedEvent:
			c.stops <- message.Body
		case *dap.ContinuedEvent:
			// A restart has overtaken the stop, if nobody took it yet.
			select {
			case <-c.stops:
			default:
			}
		case *dap.TerminatedEvent:
			return
		}
	}
}

func (c *dapClient) call(t testing.TB, command string, arguments any) dap.ResponseMessage {
	t.Helper()
	c.seq++
	request, err := json.Marshal(struct {
		dap.Request
		Arguments any `json:"arguments"`
	}{dap.Request{ProtocolMessage: dap.ProtocolMessage{Seq: c.seq, Type: "request"}, Command: command}, arguments})
	if err == nil {
		err = dap.WriteBaseMessage(c.conn, request)
	}
	if err != nil {
		t.Fatalf("sending %s: %v", command, err)
	}
	response := receive(t, c.responses, "response to "+command)
	if header := response.GetResponse(); !header.Success || header.RequestSeq != c.seq {
		text, _ := json.Marshal(response)
		t.Fatalf("%s, request %d, got %s", command, c.seq, text)
	}
	return response
}

func (c *dapClient) SetBreakpoints(t testing.TB, at ...Location) {
	t.Helper()
	lines := map[string][]dap.SourceBreakpoint{}
	for file := range c.ids {
		lines[file] = nil
	}
	for _, location := range at {
		lines[location.File] = append(lines[location.File], dap.SourceBreakpoint{Line: location.Line})
	}
	clear(c.ids)
	for file, wanted := range lines {
		response := c.call(t, "setBreakpoints", dap.SetBreakpointsArguments{Source: dap.Source{Path: file}, Breakpoints: wanted})
		for _, breakpoint := range response.(*dap.SetBreakpointsResponse).Body.Breakpoints {
			if !breakpoint.Verified {
				t.Logf("a breakpoint in %s is not verified: %s", file, breakpoint.Message)
			}
			c.ids[file] = append(c.ids[file], breakpoint.Id)
		}
	}
}

func (c *dapClient) AwaitStop(t testing.TB) Location {
	t.Helper()
	stop := receive(t, c.stops, "stop")
	c.thread = stop.ThreadId
	threads := c.call(t, "threads", struct{}{}).(*dap.ThreadsResponse).Body.Threads
	if c.thread <= 0 {
		// A pause may catch no goroutine running.
		c.thread = threads[0].Id
	}
	trace := c.call(t, "stackTrace", dap.StackTraceArguments{ThreadId: c.thread, Levels: 1})
	top := trace.(*dap.StackTraceResponse).Body.StackFrames[0]
	c.frame = top.Id
	if top.Source == nil {
		return Location{}
	}
	for _, id := range stop.HitBreakpointIds {
		if known := c.ids[top.Source.Path]; len(known) > 0 && !slices.Contains(known, id) {
			t.Errorf("stopped at breakpoint %d, but those of %s are %v", id, top.Source.Path, known)
		}
	}
	return Location{top.Source.Path, top.Line}
}

func (c *dapClient) Eval(t testing.TB, expression string) string {
	t.Helper()
	response := c.call(t, "evaluate", dap.EvaluateArguments{Expression: expression, FrameId: c.frame, Context: "watch"})
	value := response.(*dap.EvaluateResponse).Body.Result
	if text, err := strconv.Unquote(value); err == nil {
		return text
	}
	return value
}

func (c *dapClient) Continue(t testing.TB) {
	t.Helper()
	c.call(t, "continue", dap.ContinueArguments{ThreadId: c.thread})
}

func (c *dapClient) Next(t testing.TB) {
	t.Helper()
	c.call(t, "next", dap.NextArguments{ThreadId: c.thread})
}

func (c *dapClient) Pause(t testing.TB) {
	t.Helper()
	c.call(t, "pause", dap.PauseArguments{ThreadId: c.thread})
}

func (c *dapClient) Restart(t testing.TB) {
	t.Helper()
	c.call(t, "restart", json.RawMessage(`{"arguments":{"request":"attach","mode":"remote"}}`))
}

func (c *dapClient) Detach(t testing.TB) {
	t.Helper()
	c.call(t, "disconnect", dap.DisconnectArguments{})
	c.Vanish()
}

func (c *dapClient) Kill(t testing.TB) {
	t.Helper()
	c.call(t, "disconnect", dap.DisconnectArguments{TerminateDebuggee: true})
	c.Vanish()
}

func (c *dapClient) Vanish() { _ = c.conn.Close() }
