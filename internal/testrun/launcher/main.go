// Command launcher is what `go test -exec` runs each test binary through. It sees to it that neither the binary
// nor its servers outlive the run, and adds Ginkgo's report to the output that Go caches.
//
//	launcher KEY [OTHER_EXEC...] BINARY FLAGS...
//
// KEY is there because Go's test cache depends on the words of -exec.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func main() {
	status, err := launch(os.Args[2:])
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, "ctrldev:", err)
		os.Exit(1)
	case status.Signaled():
		fmt.Println("signal:", status.Signal())
		os.Exit(128 + int(status.Signal()))
	}
	os.Exit(status.ExitStatus())
}

func launch(command []string) (syscall.WaitStatus, error) {
	// go test passes this flag first.
	flags := slices.Index(command, "-test.paniconexit0")
	if flags < 1 {
		flags = 1
	}
	binary := command[flags-1]
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}

	var added []string
	if !slices.ContainsFunc(command[flags:], defeatsCache) {
		// Under -exec, go test does not ask for the list of what the tests read, and so caches nothing.
		// It does look for the list here. Should that change, tests merely run every time.
		added = append(added, "-test.testlogfile="+filepath.Join(filepath.Dir(binary), "testlog.txt"))
	}
	if usesGinkgo(dir) {
		report := filepath.Join(filepath.Dir(binary), "ginkgo.json")
		added = append(added, "-ginkgo.json-report="+report)
		defer printSpecs(report)
	}
	command = slices.Insert(command, flags, added...)

	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(testEnv(), "CTRLDEV_TEST_PACKAGE="+dir)
	return supervise(cmd)
}

func defeatsCache(flag string) bool {
	return strings.HasPrefix(flag, "-test.count=") || strings.HasPrefix(flag, "-test.bench=") || strings.HasPrefix(flag, "-test.fuzz=")
}

// testEnv takes out what ctrldev meant for the go command alone, and adds what it meant for the tests alone.
func testEnv() []string {
	for _, name := range strings.Fields(os.Getenv("CTRLDEV_TEST_UNSET")) {
		_ = os.Unsetenv(name)
	}
	env := os.Environ()
	for _, entry := range env {
		if setting, ok := strings.CutPrefix(entry, "CTRLDEV_TEST_SET_"); ok {
			env = append(env, setting)
		}
	}
	return env
}

// supervise runs cmd to its end, which comes early if go test or ctrldev is killed.
func supervise(cmd *exec.Cmd) (syscall.WaitStatus, error) {
	adoptOrphans()
	defer killServers()
	parent := os.Getppid()
	owner, _ := strconv.Atoi(os.Getenv("CTRLDEV_TEST_OWNER"))

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go func() {
		for {
			select {
			case sig := <-signals:
				// go test sends SIGQUIT to this process alone; the others reach the whole process group.
				if sig == syscall.SIGQUIT {
					_ = cmd.Process.Signal(sig)
				}
			case <-time.After(200 * time.Millisecond):
				if os.Getppid() != parent || owner > 0 && syscall.Kill(owner, 0) == syscall.ESRCH {
					_ = cmd.Process.Kill()
				}
			}
		}
	}()

	// Adopted processes are reaped as they end, as init would.
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == cmd.Process.Pid || err != nil && err != syscall.EINTR {
			return status, err
		}
	}
}
