package proc

import (
	"bytes"
	"os"
	"strconv"
)

// Find returns the processes that were started as program, which is a path private to the caller.
// It reaches those that ctrldev did not start itself, such as a debugger's child.
func Find(program string) []ID {
	entries, _ := os.ReadDir("/proc")
	var found []ID
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		words, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		if !bytes.HasPrefix(words, []byte(program+"\x00")) {
			continue
		}
		if id, err := Identify(pid); err == nil {
			found = append(found, id)
		}
	}
	return found
}
