package debug

import (
	"fmt"
	"syscall"
	"time"
)

// EventKind is what happened.
type EventKind int

// The kinds of event.
const (
	// Attached and Detached are about a client.
	Attached EventKind = iota + 1
	Detached
	// Paused is followed by Resumed, also when a restart ends the pause, or by Exited.
	Paused
	Resumed
	// Exited is reported once for each run of the program.
	Exited
	// BreakpointLost says that a breakpoint has no place in the new code. Each restart tries it again.
	BreakpointLost
	// Refused says that a client was turned away.
	Refused
)

// Event is something about the session that the user should know.
type Event struct {
	Kind EventKind
	// File and Line are the place of a pause or a lost breakpoint, if it has one.
	File string
	Line int
	// Panic says that the pause is on the way to a crash.
	Panic bool
	// Status is the exit status, or the negated number of the signal that ended the program.
	Status int
	// Reason is why a client was refused.
	Reason string
}

// String is a line for the user.
func (e Event) String() string {
	where := ""
	if e.File != "" {
		where = fmt.Sprintf(" at %s:%d", e.File, e.Line)
	}
	switch {
	case e.Kind == Attached:
		return "a debugger attached"
	case e.Kind == Detached:
		return "the debugger detached"
	case e.Kind == Refused:
		return "a debugger was turned away: " + e.Reason
	case e.Kind == Paused && e.Panic:
		return "the manager is paused in a panic" + where
	case e.Kind == Paused:
		return "the manager is paused" + where
	case e.Kind == Resumed:
		return "the manager is running again"
	case e.Kind == Exited && e.Status < 0:
		return fmt.Sprintf("the manager was ended by a signal (%v)", syscall.Signal(-e.Status))
	case e.Kind == Exited:
		return fmt.Sprintf("the manager exited with status %d", e.Status)
	}
	return "the breakpoint" + where + " has no statement in the new code"
}

const (
	// briefHalt is how long an IDE may halt the program to set breakpoints before that counts as a pause.
	briefHalt = time.Second
	// exitDelay lets the program's last output arrive first, and tells an exit from a Delve that is shutting down.
	exitDelay = 250 * time.Millisecond
)

// reporter turns changes of state into events, without those that are over before they matter.
type reporter struct {
	onEvent func(Event)
	paused  bool
	delayed Event
	due     <-chan time.Time
}

func (r *reporter) report(e Event) {
	if r.delayed.Kind == Exited {
		r.flush()
	}
	if r.onEvent != nil {
		r.onEvent(e)
	}
}

func (r *reporter) pause(e Event) {
	if e.File == "" && !e.Panic {
		if !r.paused {
			r.delay(e, briefHalt)
		}
		return
	}
	r.delay(e, 0)
	r.flush()
}

func (r *reporter) resume() {
	if r.delayed.Kind == Exited {
		r.flush()
	}
	r.forget()
	if r.paused {
		r.paused = false
		r.report(Event{Kind: Resumed})
	}
}

func (r *reporter) delay(e Event, by time.Duration) {
	if r.delayed.Kind == Exited {
		r.flush()
	}
	r.delayed, r.due = e, time.After(by)
}

func (r *reporter) flush() {
	e := r.delayed
	r.forget()
	r.paused = e.Kind == Paused
	r.report(e)
}

func (r *reporter) forget() { r.delayed, r.due = Event{}, nil }
