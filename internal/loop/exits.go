package loop

import "sync"

// exits holds the news that managers have ended by themselves, until a session takes it.
type exits struct {
	mu      sync.Mutex
	reasons map[int]string
	// arrived may also signal news that has been taken since.
	arrived chan struct{}
}

func newExits() *exits { return &exits{reasons: map[int]string{}, arrived: make(chan struct{}, 1)} }

// report may be called from any goroutine.
func (e *exits) report(member int, reason string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.reasons[member] == "" {
		e.reasons[member] = reason
	}
	offer(e.arrived, struct{}{})
}

func (e *exits) pending() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.reasons) > 0
}

func (e *exits) has(member int) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.reasons[member] != ""
}

// take returns "" if there is no news of the member.
func (e *exits) take(member int) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer delete(e.reasons, member)
	return e.reasons[member]
}

// offer sends unless the channel is full.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
