package machine

import "golang.org/x/sys/unix"

// MemoryDir returns a directory whose files are held in memory and can be executed, if there is one.
func MemoryDir() (dir string, ok bool) {
	const shared = "/dev/shm"
	var stat unix.Statfs_t
	return shared, unix.Statfs(shared, &stat) == nil && stat.Type == unix.TMPFS_MAGIC && stat.Flags&unix.ST_NOEXEC == 0
}
