package state

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// debugLock follows the project's name in that of a lock, so that a killed debugger leaves nothing that counts.
const debugLock = ".debug-%d.lock"

// AnnounceDebugPort has DebugPorts return port until withdraw is called, or this process ends.
func (p *Files) AnnounceDebugPort(ctx context.Context, port int) (withdraw func(), err error) {
	return Lock(ctx, p.Dir+fmt.Sprintf(debugLock, port), nil)
}

// DebugPorts returns those on which the project's commands serve debuggers now.
func (p *Files) DebugPorts() (ports []int) {
	entries, _ := os.ReadDir(filepath.Dir(p.Dir))
	for _, entry := range entries {
		var port int
		if _, err := fmt.Sscanf(entry.Name(), p.Name+debugLock, &port); err == nil && isHeld(filepath.Join(filepath.Dir(p.Dir), entry.Name())) {
			ports = append(ports, port)
		}
	}
	return ports
}
