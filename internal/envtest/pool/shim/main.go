// Command shim is what envtest starts in place of etcd and kube-apiserver. It asks the pool to serve
// the command line that it was given, and runs the real program if the pool declines.
//
// envtest starts it four times for each control plane, so it imports only the standard library.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// settings are stored beside the links that point at this program.
type settings struct {
	Programs    map[string]string `json:"programs"`
	Controllers []string          `json:"controllers"`
	Socket      string            `json:"socket"`
	StartPool   []string          `json:"startPool"`
}

type shim struct {
	settings
	dir     string
	program string
	args    []string
	// suite is the test process.
	suite      int
	terminated chan os.Signal
	orphaned   chan struct{}
}

func main() {
	s := &shim{
		dir: filepath.Dir(os.Args[0]), program: filepath.Base(os.Args[0]), args: os.Args[1:],
		suite: os.Getppid(), terminated: make(chan os.Signal, 1), orphaned: make(chan struct{}),
	}
	err := s.run()
	var exit *exec.ExitError
	switch {
	case errors.As(err, &exit):
		os.Exit(max(exit.ExitCode(), 1))
	case err != nil:
		fmt.Fprintf(os.Stderr, "ctrldev's stand-in for %s: %v\n", s.program, err)
		os.Exit(1)
	}
}

func (s *shim) run() error {
	text, err := os.ReadFile(filepath.Join(s.dir, "setup.json"))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &struct{ Data *settings }{&s.settings}); err != nil {
		return err
	}
	if len(s.args) == 1 && s.args[0] == "--help" {
		return s.printHelp()
	}
	signal.Notify(s.terminated, syscall.SIGTERM, os.Interrupt)
	go s.watchSuite()
	defer s.removeAbandonedDirs()

	pool, answer, err := s.claim()
	switch {
	case err != nil && len(s.Controllers) > 0:
		return fmt.Errorf("the controllers need the pool, which does not answer: %w", err)
	case err != nil:
		return s.runReal(nil, verdict{Args: s.args})
	case answer.Served:
		return s.standBy(pool)
	default:
		return s.runReal(pool, answer)
	}
}

// printHelp answers envtest's search for flags from a copy, because the real program is slow to start.
func (s *shim) printHelp() error {
	path := filepath.Join(s.dir, s.program+".help")
	text, err := os.ReadFile(path)
	if err != nil {
		if text, err = exec.Command(s.Programs[s.program], "--help").CombinedOutput(); err == nil {
			if staged := path + "." + strconv.Itoa(os.Getpid()); os.WriteFile(staged, text, 0o600) == nil {
				_ = os.Rename(staged, path)
			}
		}
	}
	_, _ = os.Stdout.Write(text)
	return err
}

// watchSuite notices a test process that ends without stopping its control plane. envtest puts each
// server in a process group of its own, where no signal from a terminal reaches it.
func (s *shim) watchSuite() {
	for os.Getppid() == s.suite {
		time.Sleep(100 * time.Millisecond)
	}
	close(s.orphaned)
}

// removeAbandonedDirs removes the temporary directory that envtest would have removed on Stop.
func (s *shim) removeAbandonedDirs() {
	if os.Getppid() == s.suite {
		return
	}
	for _, arg := range s.args {
		name, dir, _ := strings.Cut(arg, "=")
		if (name == "--data-dir" || name == "--cert-dir") && strings.HasPrefix(filepath.Base(dir), "k8s_test_framework_") {
			_ = os.RemoveAll(dir)
		}
	}
}

// standBy lives as long as the server that the pool runs in this program's name.
func (s *shim) standBy(pool *connection) error {
	select {
	case <-s.terminated:
		pool.send(notice{Stop: true})
	case <-s.orphaned:
		return nil
	case <-pool.released:
		return errors.New("the server has ended")
	}
	select {
	case <-pool.released:
	case <-s.orphaned:
	}
	return nil
}

// runReal runs the real program as envtest would have. pool may be nil.
func (s *shim) runReal(pool *connection, answer verdict) error {
	cmd := exec.Command(s.Programs[s.program], answer.Args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, diesWithShim()
	if log, err := os.OpenFile(answer.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer func() { _ = log.Close() }()
		cmd.Stdout, cmd.Stderr = log, log
	}
	exited := make(chan error, 1)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { exited <- cmd.Wait() }()

	for stopping := false; ; {
		select {
		case sig := <-s.terminated:
			if stopping = true; pool != nil {
				pool.send(notice{Stop: true})
				<-pool.released
			}
			_ = cmd.Process.Signal(sig)
		case <-s.orphaned:
			_ = cmd.Process.Kill()
			return <-exited
		case err := <-exited:
			if !stopping && pool != nil {
				pool.send(notice{Exited: cmd.ProcessState.String()})
				<-pool.released
			}
			return err
		}
	}
}
