package readiness

import "github.com/ctrldev/ctrldev/internal/trace"

// Unanswered is the reason of ctrldev's Event about a simulated pod that the manager has called in vain.
const Unanswered = "Unanswered"

// unansweredCall returns the Event of such a call to one of the family's pods, unless the manager has come back to the family since without it.
func (w *World) unansweredCall(f family) *trace.Event {
	for _, member := range f.members {
		if e := w.history.recall(member).event; e != nil && e.Event.Reason == Unanswered && f.handled.Sub(e.Time) < lag+passLength {
			return e.Event
		}
	}
	return nil
}
