package debug

import (
	"maps"
	"slices"

	"github.com/go-delve/delve/service/api"
	"github.com/go-delve/delve/service/rpc2"
)

// rpcBreakpoints holds a client's breakpoints by their numbers, which Delve lets the proxy choose again.
type rpcBreakpoints map[int]*rpcBreakpoint

type rpcBreakpoint struct {
	create rpc2.CreateBreakpointIn
	lost   bool
}

// record follows what a request did to the breakpoints.
func (b rpcBreakpoints) record(request rpcRequest, response rpcResponse) {
	params := request.Params[0]
	switch method := request.name(); {
	case method == "ClearBreakpoint":
		// Even if Delve refused: it does not know one that has no place in this program.
		cleared := decode[rpc2.ClearBreakpointIn](params)
		maps.DeleteFunc(b, func(id int, kept *rpcBreakpoint) bool {
			return cleared.Name == "" && id == cleared.Id || cleared.Name != "" && kept.create.Breakpoint.Name == cleared.Name
		})
	case response.Error != nil:
	case method == "CreateBreakpoint":
		create, created := decode[rpc2.CreateBreakpointIn](params), decode[rpc2.CreateBreakpointOut](response.Result).Breakpoint
		wanted := &create.Breakpoint
		if wanted.File == "" && wanted.FunctionName == "" && create.LocExpr == "" {
			wanted.File, wanted.Line = created.File, created.Line
		}
		wanted.ID, wanted.Addr, wanted.Addrs, wanted.AddrPid = created.ID, 0, nil, nil
		if !wanted.TraceReturn {
			b[created.ID] = &rpcBreakpoint{create: create}
		}
	case method == "AmendBreakpoint":
		b.amend(decode[rpc2.AmendBreakpointIn](params).Breakpoint)
	case method == "ToggleBreakpoint":
		b.amend(decode[struct{ Breakpoint api.Breakpoint }](response.Result).Breakpoint)
	}
}

// amend takes everything but the place, which cannot be amended.
func (b rpcBreakpoints) amend(amended api.Breakpoint) {
	if kept := b[amended.ID]; kept != nil {
		old := kept.create.Breakpoint
		amended.File, amended.Line, amended.FunctionName = old.File, old.Line, old.FunctionName
		amended.Addr, amended.Addrs, amended.AddrPid = 0, nil, nil
		kept.create.Breakpoint = amended
	}
}

// replay goes in ascending order, because Delve numbers new breakpoints from the last one created.
func (b rpcBreakpoints) replay(report func(Event), call func(method string, params any) (rpcResponse, error)) error {
	for _, id := range slices.Sorted(maps.Keys(b)) {
		kept := b[id]
		wanted := kept.create.Breakpoint
		response, err := call("CreateBreakpoint", kept.create)
		if err == nil && response.Error == nil && wanted.Disabled {
			_, err = call("AmendBreakpoint", rpc2.AmendBreakpointIn{Breakpoint: wanted})
		}
		if err != nil {
			return err
		}
		if response.Error != nil && !kept.lost {
			report(Event{Kind: BreakpointLost, File: wanted.File, Line: wanted.Line})
		}
		kept.lost = response.Error != nil
	}
	return nil
}
