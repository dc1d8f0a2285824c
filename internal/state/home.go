// Package state says where ctrldev keeps its files, and guards them with locks.
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// HomeVariable moves all state and caches.
const HomeVariable = "CTRLDEV_HOME"

// Home is the root of ctrldev's files.
type Home struct {
	// State holds what must not be lost: clusters, keys, the record of what to clean up.
	State string
	// Cache holds what can be built or fetched again.
	Cache string
	// Moved is true when CTRLDEV_HOME chose the place.
	Moved bool
}

// HomeAt returns the Home that CTRLDEV_HOME=dir gives.
func HomeAt(dir string) Home {
	return Home{State: filepath.Join(dir, "state"), Cache: filepath.Join(dir, "cache"), Moved: true}
}

// FindHome returns CTRLDEV_HOME, or the system's usual directories. It creates nothing.
func FindHome() (Home, error) {
	if dir := os.Getenv(HomeVariable); dir != "" {
		dir, err := filepath.Abs(dir)
		return HomeAt(dir), err
	}
	cache, cacheErr := os.UserCacheDir()
	state, stateErr := userStateDir()
	if err := errors.Join(cacheErr, stateErr); err != nil {
		return Home{}, Unwritable(err)
	}
	return Home{State: filepath.Join(state, "ctrldev"), Cache: filepath.Join(cache, "ctrldev")}, nil
}

func userStateDir() (string, error) {
	if runtime.GOOS == "darwin" {
		return os.UserConfigDir()
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// Owns reports whether dir is among the state.
func (h Home) Owns(dir string) bool {
	return strings.HasPrefix(dir, h.State+string(filepath.Separator))
}

// MkdirAll creates a private directory under a Home.
func MkdirAll(dir string) error { return Unwritable(os.MkdirAll(dir, 0o700)) }

// Unwritable adds the next step to an error, which may be nil, from writing under a Home.
func Unwritable(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return failure.Hint(err, "free some space on that disk, or set %s to a directory on another", HomeVariable)
	}
	return failure.Hint(err, "set %s to a directory that you can write to", HomeVariable)
}

// SocketDir returns a private directory for the Unix sockets that belong to dir. It is not inside dir,
// because a socket's path may have only about 100 bytes, nor in TMPDIR, which differs between commands.
func SocketDir(dir string) (string, error) {
	sockets := SocketDirName(dir)
	if err := MkdirPrivate(sockets); err != nil {
		return "", err
	}
	return sockets, nil
}

// MkdirPrivate makes sure of a directory that is the user's alone, in a place where anyone could have taken its name.
func MkdirPrivate(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || int(owner.Uid) != os.Getuid() || !info.IsDir() || info.Mode().Perm() != 0o700 {
		return failure.Hint(fmt.Errorf("%s is not a private directory of yours", dir), "remove it")
	}
	return nil
}

// SocketDirName returns the path that SocketDir does, without creating or checking it.
func SocketDirName(dir string) string {
	return fmt.Sprintf("/tmp/ctrldev-%d-%s", os.Getuid(), Digest(dir))
}

// Digest returns a short, stable name for the given parts.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
