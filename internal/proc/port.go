package proc

import (
	"fmt"
	"net"
)

// FreePort returns a loopback port that was free a moment ago; a caller that loses it to someone else tries another.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("finding a free port: %w", err)
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
