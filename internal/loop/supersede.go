package loop

import (
	"cmp"
	"context"
)

// race runs task while it notes saves. It cancels the task on an exit, and on a save that makes it obsolete.
func (s *Session) race(ctx context.Context, exits chan struct{}, obsolete func() bool, task func(context.Context) error) error {
	taskCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	finished := make(chan error, 1)
	go func() { finished <- task(taskCtx) }()
	for {
		if s.edits.fresh && obsolete() {
			cancel()
		}
		select {
		case err := <-finished:
			if err != nil {
				return cmp.Or(taskCtx.Err(), err)
			}
			return nil
		case <-exits:
			if s.exits.pending() {
				// The session has yet to hear of it.
				offer(exits, struct{}{})
				exits = nil
				cancel()
			}
		case files := <-s.edits.watcher.Changes():
			s.edits.add(ctx, files)
		}
	}
}
