package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// Lock takes the lock at path, calling waiting, if it is not nil, when someone else has it.
// The system releases the lock however the process ends, and unlock also removes its file.
func Lock(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	for {
		if unlock, err = tryLock(path); unlock != nil || err != nil {
			return unlock, err
		}
		if waiting != nil {
			waiting()
			waiting = nil
		}
		if err := proc.Sleep(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// tryLock returns nil if someone else has the lock.
func tryLock(path string) (unlock func(), err error) {
	for {
		if err := MkdirAll(filepath.Dir(path)); err != nil {
			return nil, err
		}
		lock := flock.New(path)
		if locked, err := lock.TryLock(); !locked {
			return nil, Unwritable(err)
		}
		held, err := lock.Stat()
		if err == nil && isAt(held, path) {
			return sync.OnceFunc(func() {
				if isAt(held, path) {
					_ = os.Remove(path)
				}
				_ = lock.Unlock()
			}), nil
		}
		// The last holder removed the file after it was opened here, and a lock on it keeps nobody out.
		if err := errors.Join(err, lock.Unlock()); err != nil {
			return nil, err
		}
	}
}

func isAt(file fs.FileInfo, path string) bool {
	current, err := os.Stat(path)
	return err == nil && os.SameFile(file, current)
}

// SweepLocks removes the files of locks whose holders were killed.
func (h Home) SweepLocks() {
	names, _ := fs.Glob(os.DirFS(h.State), "*/*.lock")
	for _, name := range names {
		if unlock, _ := tryLock(filepath.Join(h.State, name)); unlock != nil {
			unlock()
		}
	}
}

// Lock makes command, such as "up", the only one that changes the project's cluster, or says who is.
func (p *Files) Lock(ctx context.Context, command string) (unlock func(), err error) {
	// A holder that was just killed may take a moment to go.
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	path := p.lockFile()
	unlock, err = Lock(brief, path, nil)
	if err == nil {
		// The name is a courtesy. On a full disk, `down` must still get its turn.
		_ = os.WriteFile(path, fmt.Appendf(nil, "`ctrldev %s` (process %d)", command, os.Getpid()), 0o600)
		return unlock, nil
	}
	if ctx.Err() != nil || brief.Err() == nil {
		return nil, err
	}
	holder, _ := os.ReadFile(path)
	return nil, failure.Hint(fmt.Errorf("%s holds this project's lock", cmp.Or(string(holder), "another ctrldev")), "wait for it, or stop it with Ctrl-C; dev and debug then take a moment to leave the newest code running")
}

// Locked reports whether a command holds the project's lock now.
func (p *Files) Locked() bool { return isHeld(p.lockFile()) }

func isHeld(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Unlock()
	return err == nil && !free
}

// The lock is beside the project's directory, which `down` removes while holding it.
func (p *Files) lockFile() string { return p.Dir + ".lock" }
