package loop

import (
	"context"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// rehearsalDelay leaves the CPUs to a manager that has just been started.
const rehearsalDelay = 500 * time.Millisecond

// rehearse has the compiler get ready for the next save, until stop is called.
func (s *Session) rehearse(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if proc.Sleep(ctx, rehearsalDelay) != nil {
			return
		}
		targets, _, err := s.targets(ctx, func(int) bool { return true })
		if err == nil {
			err = s.Compiler.Rehearse(ctx, targets)
		}
		if err == nil {
			s.UI.Debugf("A save of a function will need no go command")
		} else if ctx.Err() == nil {
			s.UI.Debugf("The next save will take go build: %v", err)
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
