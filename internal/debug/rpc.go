package debug

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-delve/delve/service/api"
	"github.com/go-delve/delve/service/rpc2"
)

type rpcRequest struct {
	Method string             `json:"method"`
	Params [1]json.RawMessage `json:"params"`
	ID     json.RawMessage    `json:"id"`
}

func (r rpcRequest) name() string { return strings.TrimPrefix(r.Method, rpcPrefix) }

type rpcResponse struct {
	ID     json.RawMessage `json:"id"`
	Result json.RawMessage `json:"result"`
	Error  *string         `json:"error"`
}

// rpcSession is a client of Delve's JSON-RPC API, as GoLand and `dlv connect` are.
//
// Such a client hears of a stop only in the answer to its own command. So that command stays unanswered
// across a restart; and a client that was paused cannot be told that the new program runs. The session
// then runs it for the client, and keeps the next stop as the answer to the client's next command.
type rpcSession struct {
	driver        *driver
	client, delve *wire
	lastID        int
	// pending holds unanswered requests by the number under which Delve has them. The proxy's own have no ID.
	pending     map[int]rpcRequest
	breakpoints rpcBreakpoints

	run     int                 // the command that the program runs under, or 0
	command api.DebuggerCommand // the last such command
	waiters []rpcRequest        // the client's commands that its end answers
	unseen  *rpcResponse        // a stop that the client has not heard of
	// Who has asked to halt the run: the client, or the proxy, to serve a request that would otherwise hang.
	halting, interrupted bool
	// linked is set after the first link, and stay makes the next one leave the program at its entry.
	linked, stay bool

	// The proxy answers GetEvents itself, since the commands that Delve sees are not the client's.
	eventsRequest *rpcRequest
	stopEvent     bool
}

func newRPCSession(d *driver, client *wire) *rpcSession {
	return &rpcSession{driver: d, client: client, pending: map[int]rpcRequest{}, breakpoints: rpcBreakpoints{}}
}

func (s *rpcSession) leaves(message []byte) bool {
	request := decode[rpcRequest](message)
	if request.name() != "Detach" {
		return false
	}
	s.answer(request, rpcResponse{Result: encode(rpc2.DetachOut{})})
	return true
}

func (s *rpcSession) request(message []byte) error {
	request := decode[rpcRequest](message)
	method := request.name()
	peeks := method == "State" && decode[rpc2.StateIn](request.Params[0]).NonBlocking
	switch {
	case method == "GetEvents":
		s.eventsRequest = &request
		s.sendEvents()
	case method == "Restart":
		s.stay = len(s.waiters) == 0
		s.answer(request, rpcResponse{Result: encode(rpc2.RestartOut{})})
		return errRestart
	case s.delve == nil && peeks:
		s.answer(request, rpcResponse{Result: encode(rpc2.StateOut{State: &api.DebuggerState{Running: true}})})
	case s.delve == nil:
		return errNeedsProgram
	case method == "Command":
		s.obey(request)
	case peeks, method == "State" && len(s.waiters) > 0:
		s.forward(request)
	default:
		s.interrupt()
		s.forward(request)
	}
	return nil
}

func (s *rpcSession) obey(request rpcRequest) {
	switch command := decode[api.DebuggerCommand](request.Params[0]); {
	case command.Name == api.Halt:
		if s.run == 0 && s.interrupted {
			// The waiters need a run to end.
			s.start(api.DebuggerCommand{Name: api.Continue})
		}
		s.halting, s.interrupted, s.unseen = s.run != 0, false, nil
		s.forward(request)
	case command.Name == api.SwitchGoroutine, command.Name == api.SwitchThread:
		s.interrupt()
		s.forward(request)
	case s.unseen != nil:
		s.answer(request, *s.unseen)
		s.unseen = nil
	default:
		if s.waiters = append(s.waiters, request); s.run == 0 && !s.interrupted {
			s.start(command)
		}
	}
}

func (s *rpcSession) start(command api.DebuggerCommand) {
	command.WithEvents = false
	s.command, s.halting, s.interrupted = command, false, false
	s.run = s.send("Command", encode(command))
	s.driver.running()
}

func (s *rpcSession) interrupt() {
	if s.run != 0 && s.continuing() && !s.halting && !s.interrupted {
		s.interrupted = true
		s.forward(rpcRequest{Method: "Command", Params: [1]json.RawMessage{encode(api.DebuggerCommand{Name: api.Halt})}})
	}
}

func (s *rpcSession) continuing() bool {
	return s.command.Name == api.Continue || s.command.Name == api.DirectionCongruentContinue
}

func (s *rpcSession) reject(message []byte, why string) {
	s.answer(decode[rpcRequest](message), rpcResponse{Error: &why})
}

func (s *rpcSession) reply(message []byte) error {
	response := decode[rpcResponse](message)
	if id := decode[int](response.ID); id != s.run {
		s.pass(response)
	} else if err := s.stopped(response); err != nil {
		return err
	}
	if s.interrupted && s.run == 0 && len(s.pending) == 0 {
		s.start(s.command)
	}
	return nil
}

// stopped takes the end of the run.
func (s *rpcSession) stopped(response rpcResponse) error {
	s.run = 0
	state := new(decode[rpc2.CommandOut](response.Result).State)
	switch {
	case state.Exited:
		return errProgramEnded
	case halted(state) && s.interrupted:
		return nil
	case halted(state) && !s.halting && s.continuing():
		// Delve halts the program as it shuts down.
		return errLost
	case atTracepoint(state) && len(s.waiters) == 0 && !s.halting:
		s.interrupted = true
		return nil
	}
	s.announce(response, state)
	return nil
}

func (s *rpcSession) announce(response rpcResponse, state *api.DebuggerState) {
	if len(s.waiters) == 0 && !s.halting {
		s.unseen = &response
	}
	if !atTracepoint(state) {
		s.driver.pause(pauseEvent(state))
	}
	for _, waiter := range s.waiters {
		s.answer(waiter, response)
	}
	s.waiters, s.halting, s.interrupted = nil, false, false
}

// pass gives the client the answer to anything but a run.
func (s *rpcSession) pass(response rpcResponse) {
	id := decode[int](response.ID)
	request, ok := s.pending[id]
	delete(s.pending, id)
	if !ok || request.ID == nil {
		return
	}
	s.breakpoints.record(request, response)
	if state := decode[rpc2.StateOut](response.Result).State; request.name() == "State" && state != nil && !state.Running {
		s.unseen = nil
	}
	s.answer(request, response)
}

func (s *rpcSession) unlink(ctx context.Context) {
	// Delve takes requests in order, so a command sent before this one has begun by the time it is answered.
	id := s.send("IsMulticlient", encode(rpc2.IsMulticlientIn{}))
	_ = s.delve.await(ctx, drainLimit, func(message []byte) bool {
		response := decode[rpcResponse](message)
		s.pass(response)
		return decode[int](response.ID) == id
	})
	s.delve = nil
}

func (s *rpcSession) link(ctx context.Context, delve *wire, state *api.DebuggerState) error {
	s.delve = delve
	err := s.breakpoints.replay(s.driver.report, func(method string, params any) (rpcResponse, error) { return s.call(ctx, method, params) })
	if err != nil {
		return err
	}
	wasRunning := s.run != 0 || s.interrupted || len(s.waiters) > 0
	halting := s.halting
	s.run, s.interrupted = 0, false
	switch {
	case !s.linked, s.stay, s.driver.holding, !atEntry(state) && !wasRunning:
	case !atEntry(state) && (halting || !halted(state)):
		s.announce(rpcResponse{Result: encode(rpc2.CommandOut{State: *state})}, state)
	default:
		s.start(api.DebuggerCommand{Name: api.Continue, ReturnInfoLoadConfig: s.command.ReturnInfoLoadConfig})
		if halting {
			s.interrupt()
			s.halting, s.interrupted = true, false
		}
	}
	if atEntry(state) {
		s.unseen = nil
	}
	s.linked, s.stay = true, false

	unanswered := s.pending
	s.pending = map[int]rpcRequest{}
	for _, id := range slices.Sorted(maps.Keys(unanswered)) {
		if request := unanswered[id]; request.ID != nil {
			if err := s.request(encode(request)); err != nil {
				return err
			}
		}
	}
	return nil
}

// tell has no way to reach this kind of client.
func (s *rpcSession) tell(string, bool) {}

// call makes a request of the proxy's own while nothing else is under way.
func (s *rpcSession) call(ctx context.Context, method string, params any) (response rpcResponse, err error) {
	id := s.send(method, encode(params))
	err = s.delve.await(ctx, stallLimit, func(message []byte) bool {
		response = decode[rpcResponse](message)
		return decode[int](response.ID) == id
	})
	return response, err
}

func (s *rpcSession) forward(request rpcRequest) {
	s.pending[s.send(request.name(), request.Params[0])] = request
}

func (s *rpcSession) send(method string, params json.RawMessage) int {
	s.lastID++
	s.delve.send(rpcRequest{rpcPrefix + method, [1]json.RawMessage{params}, json.RawMessage(strconv.Itoa(s.lastID))})
	return s.lastID
}

func (s *rpcSession) answer(request rpcRequest, response rpcResponse) {
	response.ID = request.ID
	s.client.send(response)
	if decode[struct{ WithEvents bool }](request.Params[0]).WithEvents || request.name() == "DownloadLibraryDebugInfo" {
		s.stopEvent = true
		s.sendEvents()
	}
}

func (s *rpcSession) sendEvents() {
	if s.stopEvent && s.eventsRequest != nil {
		s.client.send(rpcResponse{ID: s.eventsRequest.ID, Result: encode(rpc2.GetEventsOut{Events: []api.Event{{Kind: api.EventStopped}}})})
		s.stopEvent, s.eventsRequest = false, nil
	}
}
