package web

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWorkIsDoneOnlyWhileSomebodyAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts, working atomic.Int32
		d := &onDemand[int32]{linger: time.Minute, start: func() (int32, func(context.Context)) {
			return starts.Add(1), func(ctx context.Context) {
				working.Add(1)
				<-ctx.Done()
				working.Add(-1)
			}
		}}
		expect := func(when string, wait time.Duration, want int32) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			if got := working.Load(); got != want {
				t.Fatalf("%s, %d are at work", when, got)
			}
		}
		expect("before the first request", time.Hour, 0)
		for range 5 {
			if value := d.get(); value != 1 {
				t.Fatalf("a steady page got value %d", value)
			}
			expect("between requests", 59*time.Second, 1)
		}
		expect("after the last request", 2*time.Second, 0)
		if value := d.get(); value != 2 {
			t.Fatalf("a new page got value %d", value)
		}
		d.close()
		d.get()
		expect("after closing", 0, 0)
	})
}
