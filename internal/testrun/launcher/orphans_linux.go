package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// adoptOrphans makes this process the parent of whatever the test binary leaves running.
func adoptOrphans() {
	const setChildSubreaper = 36
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
}

// killServers ends the control planes of a suite that names its own programs, and so goes round the shims.
// A shim tidies up by itself, and has another executable.
func killServers() {
	if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); err != nil {
		return // There are no children.
	}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		executable, _ := os.Readlink(process + "/exe")
		if name := filepath.Base(executable); name != "etcd" && name != "kube-apiserver" {
			continue
		}
		status, _ := os.ReadFile(process + "/status")
		pid, err := strconv.Atoi(filepath.Base(process))
		if err == nil && strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(os.Getpid())+"\n") {
			args, _ := os.ReadFile(process + "/cmdline")
			_ = syscall.Kill(pid, syscall.SIGKILL)
			_, _ = syscall.Wait4(pid, nil, 0, nil)
			removeTemporaryDirs(strings.Split(string(args), "\x00"))
		}
	}
}

// removeTemporaryDirs removes those of a server's directories that envtest would have removed on Stop.
func removeTemporaryDirs(args []string) {
	for _, arg := range args {
		name, dir, _ := strings.Cut(arg, "=")
		if (name == "--data-dir" || name == "--cert-dir") && strings.HasPrefix(filepath.Base(dir), "k8s_test_framework_") {
			_ = os.RemoveAll(dir)
		}
	}
}
