package main

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestPortsAreHeldForTheFirstControlPlaneAlone(t *testing.T) {
	for name, test := range map[string]struct {
		program    string
		ports      []int
		cold, held bool
	}{
		"etcd":           {program: "etcd", ports: []int{4001, 4002}, held: true},
		"the API server": {program: "kube-apiserver", ports: []int{4001, 4002, 4003}, held: true},
		"a webhook's":    {program: "etcd", ports: []int{4001, 4002, 4003}},
		"a second plane": {program: "kube-apiserver", ports: []int{4001, 4002, 4003, 4004, 4005, 4006}},
		"cold":           {program: "etcd", ports: []int{4001, 4002}, cold: true},
	} {
		t.Run(name, func(t *testing.T) {
			// Not t.TempDir, whose path is too long for a socket.
			dir, err := os.MkdirTemp("/tmp", "shim-")
			must(t, err)
			t.Cleanup(func() { _ = os.RemoveAll(dir) })
			reserve(t, dir, test.ports)
			socket := filepath.Join(dir, "pool.sock")
			t.Setenv("CTRLDEV_TEST_POOL", socket)
			pool, err := net.Listen("unix", socket)
			must(t, err)
			must(t, pool.(*net.UnixListener).SetDeadline(time.Now().Add(time.Minute)))
			received := make(chan hold)
			go func() {
				var request struct{ Hold hold }
				if conn, err := pool.Accept(); err == nil {
					_ = json.NewDecoder(conn).Decode(&request)
					_ = conn.Close()
				}
				received <- request.Hold
			}()

			(&shim{settings: settings{Cold: test.cold}, program: test.program, suite: os.Getpid()}).holdPorts()
			defer func() { _ = pool.Close() }()
			if !test.held {
				must(t, pool.Close())
			}
			got := <-received
			if slices.Sort(got.Ports); test.held && !slices.Equal(got.Ports, test.ports) || !test.held && got.Ports != nil {
				t.Errorf("the pool was asked for %+v", got)
			}
		})
	}
}

// reserve keeps a lock file open for each port, as envtest does. The first has been deleted, as an old one is.
func reserve(t *testing.T, dir string, ports []int) {
	t.Helper()
	dir = filepath.Join(dir, "kubebuilder-envtest")
	must(t, os.Mkdir(dir, 0o700))
	for i, port := range ports {
		file, err := os.Create(filepath.Join(dir, "port-"+strconv.Itoa(port)))
		must(t, err)
		t.Cleanup(func() { _ = file.Close() })
		if i == 0 {
			must(t, os.Remove(file.Name()))
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
