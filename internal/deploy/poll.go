package deploy

import (
	"context"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// poll calls try until it is done or patience has run out, and returns its last error.
// It starts eagerly, because most waits are for a cache of the API server.
func poll(ctx context.Context, patience time.Duration, try func() (done bool, err error)) error {
	start := time.Now()
	for {
		done, err := try()
		waited := time.Since(start)
		if done || waited > patience {
			return err
		}
		if err := proc.Sleep(ctx, min(10*time.Millisecond+waited/10, 250*time.Millisecond)); err != nil {
			return err
		}
	}
}
