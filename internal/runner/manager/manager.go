// Package manager holds the terms that the pod runner and the host runner share.
package manager

import (
	"errors"
	"time"
)

// ErrPostponed says that a new binary could not reach the manager, and gets there by itself once it can.
var ErrPostponed = errors.New("the manager's pod does not answer; it gets the new binary as soon as it does")

// The values of --run.
const (
	Auto = "auto"
	Pod  = "pod"
	Host = "host"
	None = "none"
)

// Mode is what the manager is run for.
type Mode int

const (
	// Up runs the manager unattended: it is started again if it exits.
	Up Mode = iota
	// Dev runs it so that its binary can be swapped: if it exits, it waits for the next one.
	Dev
	// Debug is Dev under Delve.
	Debug
)

// Options say how a runner runs the manager.
type Options struct {
	// Name is empty for the main manager.
	Name string
	Mode Mode
	// Wait holds the manager, under Debug, until a client attaches.
	Wait bool
	// CoverDir, if set, is where the counters of a manager that was built for coverage end up.
	CoverDir string
	// OnExit is called, from any goroutine, when the manager ends by itself under Dev.
	OnExit func(reason string)
}

// State is how far the manager is from serving.
type State string

// The states of a manager.
const (
	Stopped  State = "stopped"
	Starting State = "starting"
	Failing  State = "failing"
	Paused   State = "paused"
	Ready    State = "ready"
)

// Status describes the manager.
type Status struct {
	// Name is what --manager takes.
	Name   string `json:"name,omitempty"`
	Run    string `json:"run"`
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Where is its pod or its process.
	Where string `json:"where,omitempty"`
	// Container is its own, in a pod.
	Container string `json:"container,omitempty"`
	Restarts  int    `json:"restarts"`
	// LastExit is the last time that this code ended by itself, even if it runs again.
	LastExit Exit `json:"lastExit,omitzero"`
	// Ports maps the names of its ports, such as "metrics", to where they are on the host.
	Ports map[string]int `json:"ports,omitempty"`
}

// Exit is how a manager has ended, as in "exit status 2". At is zero if that is not known.
type Exit struct {
	How string    `json:"how"`
	At  time.Time `json:"at,omitzero"`
}
