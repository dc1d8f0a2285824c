// Package readiness judges whether a resource is ready, progressing or stuck, and finds the deepest cause.
//
// The evidence is what the resource says of itself (Read), what it owns and needs (World), and what has
// happened to them (History). Every view of ctrldev shows this one judgement.
package readiness

import (
	"fmt"

	"github.com/ctrldev/ctrldev/internal/term"
)

// causeLimit is in characters.
const causeLimit = 500

// State is how far a resource is from working.
type State string

// The states of a resource. One that is stuck may still recover, but nothing suggests that it will.
const (
	Ready       State = "ready"
	Progressing State = "progressing"
	Stuck       State = "stuck"
)

// Need is something that a development cluster does not have.
type Need string

// What a resource can be stuck for want of.
const (
	// Operand is a program that really runs in a pod.
	Operand Need = "operand"
	Cloud   Need = "cloud-account"
)

// Verdict is the judgement of one resource. Its texts quote the cluster whole and unmasked.
type Verdict struct {
	State State `json:"state"`
	// Cause says what it waits for. It is empty if the resource is ready.
	Cause string `json:"cause,omitempty"`
	Hint  string `json:"hint,omitempty"`
	Needs Need   `json:"needs,omitempty"`
	// HasReadiness is false if neither the resource nor anything that it owns says when it is ready.
	HasReadiness bool `json:"hasReadiness"`
	// Untouched says that the manager has left no sign of a reconcile.
	Untouched bool `json:"-"`
}

// String is the verdict on one line. A terminal obeys nothing in it.
func (v Verdict) String() string {
	switch {
	case v.Cause != "":
		return string(v.State) + ": " + term.Shorten(v.Cause, causeLimit)
	case v.State == Ready && !v.HasReadiness:
		return "ready, as far as can be seen: it has no condition or workload that says so"
	default:
		return string(v.State)
	}
}

func progressing(format string, args ...any) Verdict {
	return Verdict{State: Progressing, Cause: fmt.Sprintf(format, args...)}
}

func stuck(format string, args ...any) Verdict {
	return Verdict{State: Stuck, Cause: fmt.Sprintf(format, args...)}
}

func (v Verdict) hint(format string, args ...any) Verdict {
	v.Hint = fmt.Sprintf(format, args...)
	return v
}
