package loop

import (
	"cmp"
	"context"
)

// unlessSuperseded runs task, and cancels it if a newer save changes the code.
func (s *Session) unlessSuperseded(ctx context.Context, task func(context.Context) error) error {
	return s.race(ctx, nil, func() bool { return len(s.edits.pending.code) > 0 }, task)
}

// whileWanted runs a task that waits on the manager, and cancels it if that exits or any save needs a reload.
func (s *Session) whileWanted(ctx context.Context, task func(context.Context) error) error {
	return s.race(ctx, s.exits.arrived, func() bool { return true }, task)
}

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
