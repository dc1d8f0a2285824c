package proc

import (
	"encoding/binary"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// commandLines yields the arguments of each of the user's processes.
func commandLines(yield func(pid int, args []string) bool) {
	// kern.procargs2 holds the number of arguments, the executable's path, padding, the arguments and the environment.
	const countBytes = 4
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for i := range processes {
		pid := int(processes[i].Proc.P_pid)
		raw, _ := unix.SysctlRaw("kern.procargs2", pid)
		if len(raw) < countBytes {
			continue
		}
		_, rest, _ := strings.Cut(string(raw[countBytes:]), "\x00")
		words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
		count := min(int(binary.NativeEndian.Uint32(raw)), len(words))
		if count > 0 && !yield(pid, words[:count]) {
			return
		}
	}
}
