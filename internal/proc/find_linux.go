package proc

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// commandLines yields the arguments of each of the user's processes.
func commandLines(yield func(pid int, args []string) bool) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		var owner syscall.Stat_t
		if err != nil || syscall.Stat("/proc/"+entry.Name(), &owner) != nil || int(owner.Uid) != os.Geteuid() {
			continue
		}
		words, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		if len(words) > 0 && !yield(pid, strings.Split(strings.TrimSuffix(string(words), "\x00"), "\x00")) {
			return
		}
	}
}
