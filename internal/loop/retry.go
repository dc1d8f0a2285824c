package loop

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// enterKey is how the user says that the cause of a failure has gone, if it was not in a file.
type enterKey struct {
	presses chan struct{}
	// gone is true once the input has ended, as /dev/null does at once.
	gone atomic.Bool
}

func listenForEnter(ctx context.Context, input io.Reader) *enterKey {
	// A job that reads its terminal from the background is stopped by this signal. Without it, the read fails.
	signal.Ignore(syscall.SIGTTIN)
	key := &enterKey{presses: make(chan struct{}, 1)}
	go func() {
		defer key.gone.Store(true)
		for keys := bufio.NewReader(input); ; {
			switch pressed, err := keys.ReadByte(); {
			case errors.Is(err, syscall.EIO) && proc.Sleep(ctx, time.Second) == nil:
			case err != nil:
				return
			case pressed == '\n':
				offer(key.presses, struct{}{})
			}
		}
	}()
	return key
}

// offerRetry says how to try again. A compile error goes without: it is the usual failure, and a save mends it.
func (s *Session) offerRetry(err error) error {
	if s.enter.gone.Load() || errors.Is(err, build.ErrCompile) {
		return err
	}
	return failure.Hint(err, "Enter in `ctrldev %s` tries again", s.Command)
}

// retry makes due what has failed, and the manifests, since the user may have changed the cluster.
// While all is well, Enter only spaces out the log.
func (s *Session) retry() {
	if s.anyDown() || s.activity.Loop.Failure != nil {
		s.edits.pending.merge(work{since: time.Now(), manifests: true})
		s.edits.fresh = true
	}
}
