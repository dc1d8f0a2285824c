package machine

import (
	"os"
	"strconv"
	"strings"
)

// Inotify holds the kernel's limits on file watching, for each user.
type Inotify struct {
	Instances, Watches int
}

// InotifyLimits returns the limits, if the system shows any. On macOS they belong to the engine's virtual machine.
func InotifyLimits() (Inotify, bool) {
	instances, instancesErr := readNumber("/proc/sys/fs/inotify/max_user_instances")
	watches, watchesErr := readNumber("/proc/sys/fs/inotify/max_user_watches")
	return Inotify{Instances: instances, Watches: watches}, instancesErr == nil && watchesErr == nil
}

func readNumber(path string) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
