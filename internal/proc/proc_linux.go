package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// Working reports whether any thread of the process is running, or waits for a processor or a disk.
func (id ID) Working() bool {
	tasks := fmt.Sprintf("/proc/%d/task/", id.PID)
	threads, _ := os.ReadDir(tasks)
	// Callers poll, and os.ReadFile would make three times the system calls.
	var buffer [64]byte
	for _, thread := range threads {
		file, err := syscall.Open(tasks+thread.Name()+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		n, _ := syscall.Read(file, buffer[:])
		_ = syscall.Close(file)
		stat := buffer[:max(n, 0)]
		if state := string(stat[bytes.LastIndexByte(stat, ')')+1:]); strings.HasPrefix(state, " R") || strings.HasPrefix(state, " D") {
			return true
		}
	}
	return false
}

// ChildrenWorking is Working for the processes that descend from this one.
func (id ID) ChildrenWorking() bool {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", id.PID))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(word)
			if child := (ID{PID: pid}); child.Working() || child.ChildrenWorking() {
				return true
			}
		}
	}
	return false
}

func startTime(pid int) (string, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return "", err
	}
	// The name, in parentheses, may hold anything; the state is the first field after it.
	const stateField, threadsField, startField = 0, 17, 19
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	// The first thread is a zombie while the others still hold the process's ports and locks.
	if len(fields) <= startField || fields[stateField] == "Z" && fields[threadsField] == "1" {
		return "", errors.New("it has exited")
	}
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(boot)) + "/" + fields[startField], nil
}
