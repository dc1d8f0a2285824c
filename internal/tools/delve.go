package tools

import "github.com/go-delve/delve/cmd/dlv/cmds"

// Delve's own main would also start Go's telemetry.
func delve() int { return exitStatus(cmds.New(false).Execute()) }
