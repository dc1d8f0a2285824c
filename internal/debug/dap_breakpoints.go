package debug

import (
	"encoding/json"
	"slices"

	"github.com/google/go-dap"
)

// setsBreakpoints leaves out breakpoints on instructions and data, whose addresses mean nothing to another run.
func setsBreakpoints(command string) bool {
	return command == "setBreakpoints" || command == "setFunctionBreakpoints"
}

// dapBreakpoints gives a client's breakpoints numbers that last, as Delve's change with every link.
type dapBreakpoints struct {
	groups []*dapGroup
	lastID int
}

// dapGroup is the last request for one file's breakpoints, or for those on functions.
type dapGroup struct {
	command, path string
	arguments     json.RawMessage
	members       []dapBreakpoint
}

type dapBreakpoint struct {
	clientID, delveID int
	line              int
	verified          bool
}

// record notes a request with its result, and returns the result for the client.
func (b *dapBreakpoints) record(request dapMessage, result dap.SetBreakpointsResponseBody) dap.SetBreakpointsResponseBody {
	wanted := decode[dap.SetBreakpointsArguments](request.Arguments)
	group := &dapGroup{command: request.Command, path: wanted.Source.Path, arguments: request.Arguments}
	for i := range min(len(wanted.Breakpoints), len(result.Breakpoints)) {
		got := &result.Breakpoints[i]
		b.lastID++
		group.members = append(group.members, dapBreakpoint{b.lastID, got.Id, wanted.Breakpoints[i].Line, got.Verified})
		got.Id = b.lastID
	}
	b.groups = slices.DeleteFunc(b.groups, func(g *dapGroup) bool { return g.command == group.command && g.path == group.path })
	if len(group.members) > 0 {
		b.groups = append(b.groups, group)
	}
	return result
}

// postpone records a request that came while there is no program.
func (b *dapBreakpoints) postpone(request dapMessage) dap.SetBreakpointsResponseBody {
	result := dap.SetBreakpointsResponseBody{Breakpoints: []dap.Breakpoint{}}
	for range decode[dap.SetBreakpointsArguments](request.Arguments).Breakpoints {
		result.Breakpoints = append(result.Breakpoints, dap.Breakpoint{Message: "it will be set when the manager starts again"})
	}
	return b.record(request, result)
}

func (b *dapBreakpoints) clientIDs(delveIDs []int) []int {
	var ids []int
	for _, group := range b.groups {
		for _, member := range group.members {
			if slices.Contains(delveIDs, member.delveID) {
				ids = append(ids, member.clientID)
			}
		}
	}
	return ids
}

// update takes the result of repeating the request, and returns the breakpoints that gained or lost their place.
func (g *dapGroup) update(results []dap.Breakpoint) (changed []dap.Breakpoint) {
	for i := range min(len(g.members), len(results)) {
		member, result := &g.members[i], results[i]
		member.delveID = result.Id
		if member.verified != result.Verified {
			member.verified, result.Id = result.Verified, member.clientID
			if result.Line == 0 {
				result.Line = member.line
			}
			changed = append(changed, result)
		}
	}
	return changed
}
