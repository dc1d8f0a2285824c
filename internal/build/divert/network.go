package divert

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc/relay"
)

// NetworkVariable gives a diverted program the path of the Unix socket on which ServeNetwork answers.
const NetworkVariable = "_CTRLDEV_NETWORK"

// pickUpLimit is how long a connection waits for the program that asked for it, which may have hit a breakpoint meanwhile.
const pickUpLimit = 30 * time.Second

// Network has names and addresses that the machine knows nothing of.
type Network interface {
	// Lookup returns false for a name that is none of its own.
	Lookup(ctx context.Context, name string) (Records, bool)
	// Dial returns neither a connection nor an error for an address that is none of its own.
	Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error)
}

// Records say what a name stands for. With neither field, there is no such host.
type Records struct {
	Addresses []string
	// Alias is a name for the machine to look up instead.
	Alias string
}

// ServeNetwork answers diverted programs until ctx ends. Each question is one line on a connection of its own.
func ServeNetwork(ctx context.Context, socket net.Listener, network Network) {
	relay.Serve(ctx, socket, func(ctx context.Context, asker net.Conn) {
		line, _ := bufio.NewReader(asker).ReadString('\n')
		switch verb, subject, _ := strings.Cut(strings.TrimSpace(line), " "); verb {
		case "lookup":
			if records, own := network.Lookup(ctx, subject); records.Alias != "" {
				answer(asker, "alias", records.Alias)
			} else if own {
				answer(asker, "at", strings.Join(records.Addresses, " "))
			}
		case "dial":
			address, err := netip.ParseAddrPort(subject)
			if err != nil {
				return
			}
			callee, err := network.Dial(ctx, address)
			if callee != nil {
				err = handOver(ctx, asker, callee)
			}
			if err != nil {
				answer(asker, "refused", err.Error())
			}
		}
	})
}

// answer ignores a failure: the program has gone.
func answer(asker io.Writer, word, rest string) {
	_, _ = fmt.Fprintln(asker, word, strings.ReplaceAll(rest, "\n", " "))
}

// handOver has the program connect to a port of loopback that serves only this once, and joins it to callee.
func handOver(ctx context.Context, asker, callee net.Conn) error {
	defer func() { _ = callee.Close() }()
	socket, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	_ = socket.SetDeadline(time.Now().Add(pickUpLimit))
	answer(asker, "at", socket.Addr().String())
	_ = asker.Close()
	caller, err := socket.Accept()
	_ = socket.Close()
	if err != nil {
		return err
	}
	defer func() { _ = caller.Close() }()
	return relay.Join(ctx, caller, caller, callee)
}
