package web

import (
	"context"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// onDemand keeps a value, and the work that keeps it current, only for as long as somebody asks for it.
type onDemand[T any] struct {
	// linger is how long after the last request the work ends.
	linger time.Duration
	// start returns a new value, and the work, which must end when its context does.
	start func() (T, func(context.Context))

	mu      sync.Mutex
	value   T
	asked   time.Time
	stop    context.CancelFunc // nil while nobody asks
	closed  bool
	working sync.WaitGroup
}

func (d *onDemand[T]) get() T {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.asked = time.Now()
	if d.stop != nil {
		return d.value
	}
	value, work := d.start()
	if !d.closed {
		var ctx context.Context
		ctx, d.stop = context.WithCancel(context.Background())
		d.value = value
		d.working.Go(func() { work(ctx) })
		time.AfterFunc(d.linger, d.expire)
	}
	return value
}

func (d *onDemand[T]) expire() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if left := d.linger - time.Since(d.asked); left > 0 {
		time.AfterFunc(left, d.expire)
	} else {
		d.release()
	}
}

func (d *onDemand[T]) release() {
	if d.stop != nil {
		d.stop()
	}
	var none T
	d.value, d.stop = none, nil
}

func (d *onDemand[T]) close() {
	d.mu.Lock()
	d.closed = true
	d.release()
	d.mu.Unlock()
	d.working.Wait()
}

// every calls do at once, and again a period after each return, until ctx ends.
func every(ctx context.Context, period time.Duration, do func()) {
	for ctx.Err() == nil {
		do()
		_ = proc.Sleep(ctx, period)
	}
}
