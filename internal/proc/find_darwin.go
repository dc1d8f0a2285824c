package proc

import (
	"bytes"
	"os"

	"golang.org/x/sys/unix"
)

// Find returns the processes that were started as program, which is a path private to the caller.
// It reaches those that ctrldev did not start itself, such as a debugger's child.
func Find(program string) []ID {
	// kern.procargs2 holds the number of arguments, then the executable's path.
	const countBytes = 4
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var found []ID
	for i := range processes {
		pid := int(processes[i].Proc.P_pid)
		words, _ := unix.SysctlRaw("kern.procargs2", pid)
		if len(words) < countBytes || !bytes.HasPrefix(words[countBytes:], []byte(program+"\x00")) {
			continue
		}
		if id, err := Identify(pid); err == nil {
			found = append(found, id)
		}
	}
	return found
}
