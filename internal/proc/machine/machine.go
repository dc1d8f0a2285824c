// Package machine says how much of this computer ctrldev may use.
package machine

import "runtime"

// Resources are what the system grants this process, container limits included.
type Resources struct {
	CPUs int
	// Memory is in bytes.
	Memory uint64
}

// assumedMemory stands in when the system does not say.
const assumedMemory = 4 << 30

// Granted returns the resources of this process.
func Granted() Resources {
	memory, ok := grantedMemory()
	if !ok {
		memory = assumedMemory
	}
	// The runtime has already applied CPU affinity, a cgroup's quota and GOMAXPROCS.
	return Resources{CPUs: runtime.GOMAXPROCS(0), Memory: memory}
}
