package local

import (
	"github.com/ctrldev/ctrldev/internal/state"
)

// Nothing answers at a simulated address, and a call to one must not leave the machine, as one to a private range
// does through a VPN. Loopback will not do: Kubernetes refuses it in endpoints, and the user's own servers listen there.
// These are multicast addresses, to which the kernel refuses a TCP connection at once.
const (
	nodeAddress  = "239.243.0.1"
	podRange     = "239.244.0.0/16"
	serviceRange = "239.96.0.0/16"

	// firstServiceRange is that of a cluster without a serviceRangeFile. Its Services keep their addresses.
	firstServiceRange = "10.96.0.0/16"
	serviceRangeFile  = "multicast-services"
)

func (d directory) settleServiceRange(r record) error {
	if r.Served {
		return nil
	}
	return state.WriteFile(d.path(serviceRangeFile), nil, 0o600)
}

func (d directory) serviceRange() string {
	if !present(d.path(serviceRangeFile)) {
		return firstServiceRange
	}
	return serviceRange
}
