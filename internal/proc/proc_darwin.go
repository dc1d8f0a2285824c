package proc

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS has no parent-death signal, so whatever runs for long is recorded by ID and swept by the next command.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

// Working is always false, because macOS tells the state of threads only to programs that use cgo.
func (ID) Working() bool { return false }

// ChildrenWorking is always false too.
func (ID) ChildrenWorking() bool { return false }

func startTime(pid int) (string, error) {
	const zombie = 5 // SZOMB in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", err
	}
	if int(info.Proc.P_pid) != pid || info.Proc.P_stat == zombie {
		return "", errors.New("it has exited")
	}
	return fmt.Sprintf("%d.%06d", info.Proc.P_starttime.Sec, info.Proc.P_starttime.Usec), nil
}
