package main

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// holdPorts has the pool listen on the ports that envtest has just chosen. It is only a saving of time, so it reports nothing.
//
// It does so for a suite's first control plane alone, known by the number of ports: two for etcd, and a third for the
// API server. With any more, one could be a webhook's, on which the suite is about to listen.
func (s *shim) holdPorts() {
	ports := reservedPorts(s.suite)
	if s.Cold || len(ports) != map[string]int{"etcd": 2, "kube-apiserver": 3}[s.program] {
		return
	}
	conn, err := dialPrivate(cmp.Or(os.Getenv("CTRLDEV_TEST_POOL"), s.Socket))
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	// The claim usually follows within milliseconds.
	until := time.Now().Add(time.Second)
	_ = conn.SetReadDeadline(until)
	pool := &connection{Conn: conn}
	pool.send(map[string]hold{"hold": {Suite: s.suite, Network: network(), Ports: ports, Until: until}})
	_, _ = io.Copy(io.Discard, conn)
}

// reservedPorts returns the ports whose lock files a test process has open. It finds none without Linux's /proc.
func reservedPorts(pid int) (ports []int) {
	descriptors, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fd/*")
	for _, descriptor := range descriptors {
		file, _ := os.Readlink(descriptor)
		if _, name, ok := strings.Cut(file, "/kubebuilder-envtest/port-"); ok {
			// envtest deletes a lock after two minutes, and the name then has a suffix.
			number, _, _ := strings.Cut(name, " ")
			if port, err := strconv.Atoi(number); err == nil {
				ports = append(ports, port)
			}
		}
	}
	return ports
}
