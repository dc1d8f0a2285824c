package debug

import (
	"errors"
	"net"
	"os/exec"
	"testing"
)

// fromPort is a connection that claims another port for its peer.
type fromPort struct {
	net.Conn
	port int
}

func (c fromPort) RemoteAddr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: c.port}
}

func TestPeerCheckWithLsofFailsClosed(t *testing.T) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	client, dialErr := net.Dial("tcp4", listener.Addr().String())
	conn, err := listener.Accept()
	if err := errors.Join(dialErr, err); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = client.Close(), conn.Close() }()

	if checkPeerWithLsof(t.Context(), "/missing/lsof", conn) == nil {
		t.Error("a connection was accepted without lsof")
	}
	lsof, err := exec.LookPath("lsof")
	if err != nil {
		t.Skip("the rest needs lsof")
	}
	if err := checkPeerWithLsof(t.Context(), lsof, conn); err != nil {
		t.Errorf("this user's own connection: %v", err)
	}
	// lsof lists sockets on the listener's port, and none of them is this peer.
	if err := checkPeerWithLsof(t.Context(), lsof, fromPort{conn, listener.Addr().(*net.TCPAddr).Port}); !errors.Is(err, errOtherUser) {
		t.Errorf("a peer that is not among this user's sockets: %v", err)
	}
}
