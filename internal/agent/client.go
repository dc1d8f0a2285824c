package agent

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// ErrOtherBase says that an agent has no binary that a delta could be applied to.
var ErrOtherBase = errors.New("the pod has another binary")

// Client talks to one agent.
type Client struct {
	key  Key
	dial func(context.Context) (net.Conn, error)
	http *http.Client
}

// NewClient makes no connection yet.
func NewClient(key Key, dial func(context.Context) (net.Conn, error)) *Client {
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }}
	return &Client{key, dial, &http.Client{Transport: transport}}
}

// Close ends the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Do sends a request, and returns the body of its answer.
func (c *Client) Do(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	request, err := c.request(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reaching the manager's pod: %w", err)
	}
	return response.Body, refusal(response)
}

// Open sends a request after which the connection is the caller's. ctx bounds only the opening.
func (c *Client) Open(ctx context.Context, path string) (net.Conn, error) {
	request, err := c.request(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	opened := &stream{conn, bufio.NewReader(conn)}
	var response *http.Response
	if err = request.Write(conn); err == nil {
		response, err = http.ReadResponse(opened.reader, request)
	}
	if err == nil {
		err = refusal(response)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return opened, nil
}

func (c *Client) request(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://agent"+path, body)
	if err == nil {
		request.Header.Set("Authorization", "Bearer "+string(c.key))
	}
	return request, err
}

func refusal(response *http.Response) error {
	if response.StatusCode == http.StatusOK {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusConflict {
		return ErrOtherBase
	}
	reason, _ := io.ReadAll(response.Body)
	return fmt.Errorf("in the manager's pod: %s", bytes.TrimSpace(reason))
}

// stream is a connection of which some may have been read ahead.
type stream struct {
	net.Conn
	reader *bufio.Reader
}

func (s *stream) Read(p []byte) (int, error) { return s.reader.Read(p) }

func (s *stream) CloseWrite() error {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return s.Close()
}
