package proc

import (
	"cmp"
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Poll calls try until it is done or patience has run out, and returns its last error.
// It starts eagerly, because most waits are short, and slows down.
func Poll(ctx context.Context, patience time.Duration, try func() (done bool, err error)) (err error) {
	start := time.Now()
	pauses := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.1, Cap: 250 * time.Millisecond, Steps: math.MaxInt32}
	ended := pauses.DelayFunc().Until(ctx, true, true, func(context.Context) (done bool, _ error) {
		done, err = try()
		return done || time.Since(start) > patience, nil
	})
	return cmp.Or(ended, err)
}
