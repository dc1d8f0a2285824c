package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// The messages are documented with their twins in the pool's protocol.go, which this program cannot import.
type (
	claim struct {
		Setup    string   `json:"setup"`
		Run      string   `json:"run"`
		Package  string   `json:"package"`
		Suite    int      `json:"suite"`
		Network  string   `json:"network"`
		Program  string   `json:"program"`
		Args     []string `json:"args"`
		Env      []string `json:"env"`
		Attached bool     `json:"attached"`
	}
	verdict struct {
		Served bool     `json:"served"`
		Args   []string `json:"args"`
		Log    string   `json:"log"`
	}
	notice struct {
		Stop   bool   `json:"stop"`
		Exited string `json:"exited"`
	}
)

type connection struct {
	net.Conn
	// released is closed when the pool hangs up.
	released chan struct{}
}

// send ignores errors: they show as a pool that has hung up.
func (c *connection) send(message any) { _ = json.NewEncoder(c).Encode(message) }

// claim describes this start to the pool, and waits for its verdict.
func (s *shim) claim() (*connection, verdict, error) {
	conn, err := s.dial()
	if err != nil {
		return nil, verdict{}, err
	}
	dir, _ := os.Getwd()
	pool := &connection{Conn: conn, released: make(chan struct{})}
	pool.send(map[string]claim{"claim": {
		Setup: s.dir, Run: os.Getenv("CTRLDEV_TEST_RUN"), Package: cmp.Or(os.Getenv("CTRLDEV_TEST_PACKAGE"), dir),
		Suite: s.suite, Network: network(), Program: s.program, Args: s.args, Env: os.Environ(),
		Attached: !isNull(os.Stdout) || !isNull(os.Stderr),
	}})

	var answer verdict
	answered := make(chan error, 1)
	go func() {
		defer close(pool.released)
		answered <- json.NewDecoder(conn).Decode(&answer)
		_, _ = io.Copy(io.Discard, conn)
	}()
	select {
	case err := <-answered:
		return pool, answer, err
	case sig := <-s.terminated:
		s.terminated <- sig
	case <-s.orphaned:
	}
	// The suite has given up, so there is nothing to run and nothing to wait for.
	_ = conn.Close()
	return pool, verdict{Served: true}, nil
}

// dial reaches the pool of the `ctrldev test` that is running, or else the project's, which it starts if need be.
func (s *shim) dial() (net.Conn, error) {
	if socket := os.Getenv("CTRLDEV_TEST_POOL"); socket != "" {
		return dialPrivate(socket)
	}
	if conn, err := dialPrivate(s.Socket); err == nil {
		return conn, nil
	}
	if output, err := exec.Command(s.StartPool[0], s.StartPool[1:]...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("starting it: %s: %s", err.Error(), output)
	}
	return dialPrivate(s.Socket)
}

// dialPrivate refuses a socket that another user could have put in the shared temporary directory.
func dialPrivate(socket string) (net.Conn, error) {
	info, err := os.Lstat(filepath.Dir(socket))
	if err != nil {
		return nil, err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || int(owner.Uid) != os.Getuid() || !info.IsDir() {
		return nil, fmt.Errorf("%s is not yours", filepath.Dir(socket))
	}
	return net.Dial("unix", socket)
}

func network() string {
	name, _ := os.Readlink("/proc/self/ns/net")
	return name
}

func isNull(file *os.File) bool {
	info, err := file.Stat()
	null, nullErr := os.Stat(os.DevNull)
	return err == nil && nullErr == nil && os.SameFile(info, null)
}
