package machine

import (
	"sync"
	"syscall"
	"time"
)

const (
	// low gets a tenth of an ordinary share of the CPU, so that the work still ends on a machine that is always busy.
	low = 10
	// slice is how long a throttled group runs, and then rests.
	slice = 50 * time.Millisecond
)

// LowerPriority makes a process that leads a session give way to other work until restore is called.
//
// Most users may make a process nicer but not undo it, and a server that stayed nice would starve when it
// is needed. For them the group is paused half of the time instead.
func LowerPriority(group int) (restore func()) {
	if niceness, restorable := ownNiceness(); restorable {
		_ = syscall.Setpriority(syscall.PRIO_PGRP, group, low)
		setSessionNiceness(group, low)
		return sync.OnceFunc(func() {
			setSessionNiceness(group, 0)
			// The second pass reaches a thread that was being created during the first.
			for range 2 {
				_ = syscall.Setpriority(syscall.PRIO_PGRP, group, niceness)
			}
		})
	}
	return throttle(group)
}

func throttle(group int) (restore func()) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for signals, i := []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT}, 0; ; i++ {
			select {
			case <-stop:
				_ = syscall.Kill(-group, syscall.SIGCONT)
				return
			case <-time.After(slice):
				_ = syscall.Kill(-group, signals[i%2])
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(stop)
		<-stopped
	})
}
