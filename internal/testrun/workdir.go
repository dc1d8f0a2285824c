package testrun

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/state"
)

// A cold build keeps all of its packages in the work directory until it ends.
const (
	workDirSpace  = 4 << 30
	workDirMemory = 8 << 30
)

// workDir names the go command's temporary directory in memory, if the system has a place for one.
// For go vet it writes files for every dependency on each run, which on a disk takes longer than the vetting.
// The name never varies, because Go's test cache depends on GOTMPDIR once a test has called TempDir.
func workDir() (dir string, ok bool) {
	parent, ok := machine.MemoryDir()
	return filepath.Join(parent, "ctrldev-"+strconv.Itoa(os.Getuid())), ok
}

// claimWorkDir returns workDir, if there is memory to spare, and keeps others from sweeping it until release.
func claimWorkDir() (dir string, release func()) {
	sweepWorkDir()
	dir, ok := workDir()
	if !ok || machine.Granted().Memory < workDirMemory {
		return "", nil
	}
	lock := dirLock(dir)
	if free, err := machine.FreeSpace(filepath.Dir(dir)); err != nil || free < workDirSpace || state.MkdirPrivate(dir) != nil || lock.RLock() != nil {
		return "", nil
	}
	// Another run may have removed it, or replaced it, before the lock was taken.
	if !holds(lock, dir) {
		_ = lock.Unlock()
		return "", nil
	}
	return dir, func() {
		_ = lock.Unlock()
		sweepWorkDir()
	}
}

func sweepWorkDir() {
	if dir, ok := workDir(); ok {
		removeUnused(dir)
	}
}

// removeUnused removes dir, with whatever a killed go command has left in it, unless some run is using it.
func removeUnused(dir string) {
	if !isDir(dir) || state.MkdirPrivate(dir) != nil {
		return
	}
	lock := dirLock(dir)
	if alone, _ := lock.TryLock(); !alone {
		return
	}
	defer func() { _ = lock.Unlock() }()
	if holds(lock, dir) {
		_ = os.RemoveAll(dir)
	}
}

func holds(lock *flock.Flock, dir string) bool {
	held, _ := lock.Stat()
	current, err := os.Stat(dir)
	return err == nil && os.SameFile(held, current)
}

func dirLock(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }
