package debug

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/go-delve/delve/service/api"
	"github.com/google/go-dap"
)

// dapMessage is the envelope of any DAP message. The typed messages of go-dap would drop what they do not know.
type dapMessage struct {
	Seq        int             `json:"seq"`
	Type       string          `json:"type"`
	Command    string          `json:"command,omitempty"`
	Arguments  json.RawMessage `json:"arguments,omitempty"`
	RequestSeq *int            `json:"request_seq,omitempty"`
	Success    *bool           `json:"success,omitempty"`
	Message    string          `json:"message,omitempty"`
	Event      string          `json:"event,omitempty"`
	Body       json.RawMessage `json:"body,omitempty"`
}

func (m dapMessage) succeeded() bool { return m.Success != nil && *m.Success }

func (m dapMessage) answers(seq int) bool { return m.RequestSeq != nil && *m.RequestSeq == seq }

// dapSession is a client that speaks the Debug Adapter Protocol, as VS Code does.
type dapSession struct {
	driver        *driver
	client, delve *wire
	clientSeq     int
	delveSeq      int
	// pending holds the client's unanswered requests by the number under which Delve has them.
	pending map[int]dapMessage
	// setup holds the arguments of the requests that opened the session, by command.
	setup       map[string]json.RawMessage
	breakpoints dapBreakpoints
	configured  bool
	running     bool // as far as the client knows
}

func newDAPSession(d *driver, client *wire) *dapSession {
	return &dapSession{driver: d, client: client, pending: map[int]dapMessage{}, setup: map[string]json.RawMessage{}}
}

func (s *dapSession) leaves(message []byte) bool {
	request := decode[dapMessage](message)
	if request.Command != "disconnect" && request.Command != "terminate" {
		return false
	}
	s.answer(request, nil)
	s.emit("terminated", nil)
	return true
}

func (s *dapSession) request(message []byte) error {
	request := decode[dapMessage](message)
	switch {
	case request.Type != "request":
	case request.Command == "restart":
		// Delve would try to rebuild the program, and kill it first.
		s.answer(request, nil)
		return errRestart
	case request.Command == "continue" && s.running:
		s.answer(request, dap.ContinueResponseBody{AllThreadsContinued: true})
	case s.delve != nil:
		s.pending[s.send(request.Command, request.Arguments)] = request
	case !s.configured:
		return errNeedsProgram
	case setsBreakpoints(request.Command):
		s.answer(request, s.breakpoints.postpone(request))
	case request.Command == "threads":
		s.answer(request, dap.ThreadsResponseBody{Threads: []dap.Thread{}})
	default:
		s.refuse(request, "the manager has exited; the next save starts it again")
	}
	return nil
}

func (s *dapSession) reject(message []byte, why string) {
	if request := decode[dapMessage](message); request.Type == "request" {
		s.refuse(request, why)
	}
}

func (s *dapSession) reply(message []byte) error {
	m := decode[dapMessage](message)
	switch m.Event {
	case "":
		s.pass(m)
	case "exited", "terminated":
		// The client would end its session, and lose its breakpoints for the next run.
		s.showRunning()
		return errProgramEnded
	case "capabilities":
		// Delve offers to kill the program, which the proxy does not do.
	case "stopped":
		state, err := s.driver.control.state()
		if err != nil {
			return err
		} else if state.Exited {
			s.showRunning()
			return errProgramEnded
		}
		s.driver.pause(pauseEvent(state))
		body := decode[dap.StoppedEventBody](m.Body)
		body.HitBreakpointIds = s.breakpoints.clientIDs(body.HitBreakpointIds)
		s.running = false
		s.emit("stopped", body)
	case "breakpoint":
		body := decode[dap.BreakpointEventBody](m.Body)
		for _, body.Breakpoint.Id = range s.breakpoints.clientIDs([]int{body.Breakpoint.Id}) {
			s.emit("breakpoint", body)
		}
	default:
		s.toClient(m)
	}
	return nil
}

// pass gives the client a response, and notes what its request has changed.
func (s *dapSession) pass(response dapMessage) {
	if response.RequestSeq == nil {
		return
	}
	request, ok := s.pending[*response.RequestSeq]
	if !ok {
		return
	}
	delete(s.pending, *response.RequestSeq)
	switch command := request.Command; {
	case !response.succeeded():
	case command == "initialize", command == "attach", command == "setExceptionBreakpoints":
		s.setup[command] = request.Arguments
	case setsBreakpoints(command):
		response.Body = encode(s.breakpoints.record(request, decode[dap.SetBreakpointsResponseBody](response.Body)))
	case command == "configurationDone":
		s.configured = true
		if s.running = !decode[struct{ StopOnEntry bool }](s.setup["attach"]).StopOnEntry; s.running {
			s.driver.running()
		}
	case slices.Contains([]string{"continue", "next", "stepIn", "stepOut"}, command):
		s.running = true
		s.driver.running()
	}
	response.RequestSeq = &request.Seq
	s.toClient(response)
}

func (s *dapSession) unlink(ctx context.Context) {
	// Delve's session resumes a program that someone else halts, until it has seen its connection close.
	s.send("disconnect", nil)
	_ = s.delve.await(ctx, drainLimit, func(message []byte) bool {
		if m := decode[dapMessage](message); m.Event == "" {
			s.pass(m)
		} else if m.Event == "initialized" {
			s.toClient(m)
		}
		return false
	})
	s.delve = nil
}

func (s *dapSession) link(ctx context.Context, delve *wire, state *api.DebuggerState) error {
	s.delve = delve
	if err := s.replay(ctx); err != nil {
		return err
	}
	for _, seq := range slices.Sorted(maps.Keys(s.pending)) {
		request := s.pending[seq]
		delete(s.pending, seq)
		if !s.configured || setsBreakpoints(request.Command) {
			s.pending[s.send(request.Command, request.Arguments)] = request
		} else {
			s.refuse(request, errLost.Error())
		}
	}
	if !s.configured {
		return nil
	}
	if !atEntry(state) && (!s.running || !halted(state) && !atTracepoint(state)) {
		s.showStopped(state)
		return nil
	}
	seq := s.send("continue", encode(dap.ContinueArguments{ThreadId: 1}))
	s.showRunning()
	s.driver.running()
	return delve.await(ctx, stallLimit, func(message []byte) bool {
		m := decode[dapMessage](message)
		s.pass(m)
		return m.answers(seq)
	})
}

// replay opens a session with Delve like the one that the client had, and leaves the program halted.
func (s *dapSession) replay(ctx context.Context) error {
	for _, command := range []string{"initialize", "attach", "setExceptionBreakpoints"} {
		arguments, sent := s.setup[command]
		if !sent {
			continue
		}
		if members := decode[map[string]json.RawMessage](arguments); command == "attach" && s.configured && members != nil {
			members["stopOnEntry"] = encode(true)
			arguments = encode(members)
		}
		if response, err := s.call(ctx, command, arguments); err != nil || !response.succeeded() {
			return errLost
		}
	}
	for _, group := range s.breakpoints.groups {
		response, err := s.call(ctx, group.command, group.arguments)
		if err != nil {
			return err
		}
		for _, change := range group.update(decode[dap.SetBreakpointsResponseBody](response.Body).Breakpoints) {
			s.emit("breakpoint", dap.BreakpointEventBody{Reason: "changed", Breakpoint: change})
			if !change.Verified && group.path != "" {
				s.driver.report(Event{Kind: BreakpointLost, File: group.path, Line: change.Line})
			}
		}
	}
	if !s.configured {
		return nil
	}
	_, err := s.call(ctx, "configurationDone", nil)
	return err
}

func (s *dapSession) showRunning() {
	if s.configured && !s.running {
		s.running = true
		s.emit("continued", dap.ContinuedEventBody{ThreadId: 1, AllThreadsContinued: true})
	}
}

// showStopped also serves a client that knows of the pause: its references to frames and variables died with the old link.
func (s *dapSession) showStopped(state *api.DebuggerState) {
	event := pauseEvent(state)
	body := dap.StoppedEventBody{Reason: "breakpoint", ThreadId: 1, AllThreadsStopped: true}
	if event.Panic {
		body.Reason = "exception"
	} else if halted(state) {
		body.Reason = "pause"
	}
	if state.SelectedGoroutine != nil {
		body.ThreadId = int(state.SelectedGoroutine.ID)
	}
	if s.running {
		s.driver.pause(event)
	}
	s.running = false
	s.emit("stopped", body)
}

func (s *dapSession) tell(line string, final bool) {
	s.emit("output", dap.OutputEventBody{Category: "console", Output: line + "\n"})
	if final {
		s.emit("terminated", nil)
	}
}

// call makes a request of the proxy's own, and drops the events that it causes.
func (s *dapSession) call(ctx context.Context, command string, arguments json.RawMessage) (response dapMessage, err error) {
	seq := s.send(command, arguments)
	err = s.delve.await(ctx, stallLimit, func(message []byte) bool {
		response = decode[dapMessage](message)
		return response.answers(seq)
	})
	return response, err
}

func (s *dapSession) send(command string, arguments json.RawMessage) int {
	s.delveSeq++
	s.delve.send(dapMessage{Seq: s.delveSeq, Type: "request", Command: command, Arguments: arguments})
	return s.delveSeq
}

func (s *dapSession) answer(request dapMessage, body any) {
	s.toClient(dapMessage{Type: "response", Command: request.Command, RequestSeq: &request.Seq, Success: new(true), Body: optional(body)})
}

func (s *dapSession) refuse(request dapMessage, why string) {
	s.toClient(dapMessage{Type: "response", Command: request.Command, RequestSeq: &request.Seq, Success: new(false), Message: why})
}

func (s *dapSession) emit(event string, body any) {
	s.toClient(dapMessage{Type: "event", Event: event, Body: optional(body)})
}

func (s *dapSession) toClient(m dapMessage) {
	s.clientSeq++
	m.Seq = s.clientSeq
	s.client.send(m)
}

func optional(body any) json.RawMessage {
	if body == nil {
		return nil
	}
	return encode(body)
}
