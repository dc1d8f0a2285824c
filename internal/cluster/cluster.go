// Package cluster holds the terms that all types of cluster share.
package cluster

// The values of --cluster.
const (
	Auto  = "auto"
	Kind  = "kind"
	Local = "local"
	// Existing is one that the user already has.
	Existing = "existing"
)

// HostName is the name by which the manager reaches services on the user's machine.
const HostName = "host.ctrldev.internal"

// State is how far a cluster is from serving.
type State string

// The states of a cluster.
const (
	Absent    State = "absent"
	Stopped   State = "stopped"
	Unhealthy State = "unhealthy"
	Ready     State = "ready"
)

// Status describes a cluster.
type Status struct {
	Type          string `json:"type"`
	Name          string `json:"name"`
	State         State  `json:"state"`
	Reason        string `json:"reason,omitempty"`
	Version       string `json:"version,omitempty"`
	SimulatedPods bool   `json:"simulatedPods"`
	// Unseen says what a recording of it lacks.
	Unseen string `json:"unseen,omitempty"`
}

// Host says how a cluster reaches the user's machine.
type Host struct {
	// Address is the IP address that the API server and pods dial.
	Address string
	// Listen is the local IP address that such connections arrive on.
	Listen string
}
