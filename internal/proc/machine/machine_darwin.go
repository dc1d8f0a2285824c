package machine

import "golang.org/x/sys/unix"

func grantedMemory() (uint64, bool) {
	bytes, err := unix.SysctlUint64("hw.memsize")
	return bytes, err == nil
}
