package machine

import "golang.org/x/sys/unix"

// FreeSpace returns the bytes that an ordinary user may still write to the file system of path.
func FreeSpace(path string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}

// Writable returns why the user may not create files in dir, if that is so.
func Writable(dir string) error { return unix.Access(dir, unix.W_OK|unix.X_OK) }
