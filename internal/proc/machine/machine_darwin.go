package machine

import "golang.org/x/sys/unix"

func grantedMemory() (uint64, bool) {
	bytes, err := unix.SysctlUint64("hw.memsize")
	return bytes, err == nil
}

// Only root may undo niceness on macOS.
func ownNiceness() (niceness int, restorable bool) { return 0, false }

func setSessionNiceness(int, int) {}
