package proc

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"
)

// ID names one process for good: a process id alone is reused, most of all after a reboot.
type ID struct {
	PID     int    `json:"pid"`
	Started string `json:"started"`
}

// Identify returns the ID of a running process.
func Identify(pid int) (ID, error) {
	started, err := startTime(pid)
	if err != nil {
		return ID{}, fmt.Errorf("process %d: %w", pid, err)
	}
	return ID{PID: pid, Started: started}, nil
}

// Alive reports whether the process still runs. A zombie does not.
func (id ID) Alive() bool {
	if id.PID <= 0 {
		return false
	}
	started, err := startTime(id.PID)
	return err == nil && started == id.Started
}

// Stop sends SIGTERM, and after grace SIGKILL, to the process and the group that it leads, and waits until it is gone.
func (id ID) Stop(ctx context.Context, grace time.Duration) error {
	if id.signalAndWait(ctx, syscall.SIGTERM, grace) || id.signalAndWait(context.WithoutCancel(ctx), syscall.SIGKILL, 10*time.Second) {
		return nil
	}
	return fmt.Errorf("process %d does not end, even on SIGKILL", id.PID)
}

func (id ID) signalAndWait(ctx context.Context, signal syscall.Signal, limit time.Duration) (gone bool) {
	if !id.Alive() {
		return true
	}
	if err := syscall.Kill(-id.PID, signal); errors.Is(err, syscall.ESRCH) {
		_ = syscall.Kill(id.PID, signal)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for id.Alive() {
		if Sleep(ctx, 5*time.Millisecond) != nil {
			return false
		}
	}
	return true
}
