package agent

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	// TunnelPort is where an agent that runs as a tunnel listens for the laptop.
	TunnelPort = 56269
	// The agent keeps the same times.
	heartbeat, silenceLimit = 2 * time.Second, 7 * time.Second
)

// Tunnel has the agent listen on ports of its pod, and gives each call there to answer, until ctx ends or the connection is lost.
// The agent closes the ports as soon as it hears nothing from here.
func (c *Client) Tunnel(ctx context.Context, ports []int, answer func(ctx context.Context, port int, caller net.Conn)) error {
	query := url.Values{}
	for _, port := range ports {
		query.Add("port", strconv.Itoa(port))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	open := func(path string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, silenceLimit)
		defer cancel()
		return c.Open(ctx, path)
	}
	control, err := open("/calls?" + query.Encode())
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = control.Close() })
	go func() {
		for proc.Sleep(ctx, heartbeat) == nil {
			_, _ = control.Write([]byte("\n")) // a failure shows as silence
		}
	}()
	lines := bufio.NewScanner(control)
	for control.SetReadDeadline(time.Now().Add(silenceLimit)) == nil && lines.Scan() {
		var call, port int
		// The pod must not be able to choose another of this machine's ports.
		if _, err := fmt.Sscan(lines.Text(), &call, &port); err != nil || !slices.Contains(ports, port) {
			continue
		}
		go func() {
			if caller, err := open(fmt.Sprint("/calls/", call)); err == nil {
				answer(ctx, port, caller)
				_ = caller.Close()
			}
		}()
	}
	return cmp.Or(ctx.Err(), lines.Err(), io.EOF)
}
