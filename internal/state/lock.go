package state

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Lock takes the lock at path, calling waiting, if it is not nil, when someone else has it.
// The system releases the lock however the process ends.
func Lock(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	if err := MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err != nil {
		return nil, Unwritable(err)
	}
	if !locked {
		if waiting != nil {
			waiting()
		}
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return func() { _ = lock.Unlock() }, nil
}

// Lock makes command, such as "up", the only one that changes the project's cluster, or says who is.
func (p *Project) Lock(ctx context.Context, command string) (unlock func(), err error) {
	// A holder that was just killed may take a moment to go.
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	path := p.lockFile()
	unlock, err = Lock(brief, path, nil)
	if err == nil {
		if err = os.WriteFile(path, fmt.Appendf(nil, "`ctrldev %s` (process %d)", command, os.Getpid()), 0o600); err != nil {
			unlock()
			return nil, err
		}
		return unlock, nil
	}
	if ctx.Err() != nil || brief.Err() == nil {
		return nil, err
	}
	holder, _ := os.ReadFile(path)
	return nil, failure.Hint(fmt.Errorf("%s holds this project's lock", holder), "wait for it, or stop it with Ctrl-C")
}

// Locked reports whether a command holds the project's lock now.
func (p *Project) Locked() bool {
	lock := flock.New(p.lockFile())
	free, err := lock.TryRLock()
	_ = lock.Unlock()
	return err == nil && !free
}

// The lock is beside the project's directory, which `down` removes while holding it.
func (p *Project) lockFile() string { return p.Dir + ".lock" }
