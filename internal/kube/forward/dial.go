// Package forward reaches pods through the API server: single connections, and local ports that outlive a command.
package forward

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// settleTime bounds the wait for the last bytes to leave, and for the node's reason after a connection ends.
const settleTime = time.Second

// DialPod connects to a port on a pod's loopback; ctx bounds only the dialling. The node tries the port
// afterwards, so if nothing listens there it is the first Read that fails. The connection has CloseWrite.
func DialPod(ctx context.Context, config *rest.Config, namespace, pod string, port int) (net.Conn, error) {
	type result struct {
		conn net.Conn
		err  error
	}
	dialled := make(chan result)
	// Only the first part of the upgrade heeds a context.
	go func() {
		conn, err := dial(ctx, config, namespace, pod, port)
		select {
		case dialled <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case r := <-dialled:
		if r.err != nil {
			return nil, fmt.Errorf("forwarding to port %d of pod %s/%s: %w", port, namespace, pod, r.err)
		}
		return r.conn, nil
	}
}

func dial(ctx context.Context, config *rest.Config, namespace, pod string, port int) (net.Conn, error) {
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	url := server.JoinPath("api/v1/namespaces", namespace, "pods", pod, "portforward")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url.String(), nil)
	if err != nil {
		return nil, err
	}
	session, _, err := spdy.NegotiateStreaming(upgrader, &http.Client{Transport: transport}, request, portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, err
	}
	open := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, strconv.Itoa(port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(headers)
	}
	problems, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, errors.Join(err, session.Close())
	}
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return nil, errors.Join(err, session.Close())
	}
	return newPodConn(session, data, problems), nil
}

// podConn puts a pipe before each direction of a stream, which has no deadlines of its own.
type podConn struct {
	net.Conn // the direction from the pod
	toPod    net.Conn
	sent     chan struct{}
	session  io.Closer
	closing  sync.Once
	// problem is set before the direction from the pod is closed.
	problem error
}

func newPodConn(session io.Closer, data io.ReadWriteCloser, problems io.Reader) *podConn {
	fromPod, receiver := net.Pipe()
	toPod, sender := net.Pipe()
	conn := &podConn{Conn: fromPod, toPod: toPod, sent: make(chan struct{}), session: session}
	go func() {
		defer close(conn.sent)
		_, _ = io.Copy(data, sender)
		_, _ = sender.Close(), data.Close()
	}()
	reported := make(chan []byte, 1)
	go func() {
		message, _ := io.ReadAll(problems)
		reported <- message
	}()
	go func() {
		defer func() { _ = receiver.Close() }()
		if received, err := io.Copy(receiver, data); err != nil || received > 0 {
			// A stream that nobody drains blocks its session from closing.
			_, _ = io.Copy(io.Discard, data)
			return
		}
		select {
		case message := <-reported:
			if len(message) > 0 {
				conn.problem = errors.New(string(message))
			}
		case <-time.After(settleTime):
		}
	}()
	return conn
}

func (c *podConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, io.EOF) && c.problem != nil {
		err = c.problem
	} else if errors.Is(err, io.ErrClosedPipe) {
		err = net.ErrClosed
	}
	return n, err
}

func (c *podConn) Write(p []byte) (int, error) { return c.toPod.Write(p) }

// CloseWrite tells the pod that nothing more will be sent.
func (c *podConn) CloseWrite() error { return c.toPod.Close() }

func (c *podConn) Close() error {
	c.closing.Do(func() {
		_, _ = c.Conn.Close(), c.toPod.Close()
		select {
		case <-c.sent:
		case <-time.After(settleTime):
		}
		_ = c.session.Close()
	})
	return nil
}

func (c *podConn) SetWriteDeadline(t time.Time) error { return c.toPod.SetWriteDeadline(t) }

func (c *podConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}
