package machine

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

func grantedMemory() (uint64, bool) { return memoryLimit(os.DirFS("/")) }

// memoryLimit returns the least of the machine's memory and the limits of this process's cgroups.
func memoryLimit(root fs.FS) (uint64, bool) {
	info, _ := fs.ReadFile(root, "proc/meminfo")
	fields := strings.Fields(string(info))
	if len(fields) < 2 || fields[0] != "MemTotal:" {
		return 0, false
	}
	kibibytes, err := strconv.ParseUint(fields[1], 10, 64)
	if err != nil {
		return 0, false
	}
	limit := kibibytes << 10

	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) != 3 || parts[1] != "" && parts[1] != "memory" {
			continue
		}
		file := "memory.max"
		if parts[1] == "memory" {
			file = "memory.limit_in_bytes"
		}
		for group := path.Clean("/" + parts[2]); ; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", parts[1], group, file))
			if bytes, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
				limit = min(limit, bytes)
			}
			if group == "/" {
				break
			}
		}
	}
	return limit, true
}
