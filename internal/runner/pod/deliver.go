package pod

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/cluster"
)

// offer has the supervisor fetch a binary straight from the host, which saves the three hops of a port-forward.
// The port is open for this one transfer, and serves only a path that nobody but the supervisor is told.
func (c control) offer(ctx context.Context, host cluster.Host, binary string) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(host.Listen, "0"))
	if err != nil {
		return err
	}
	path := "/" + rand.Text()
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, binary) })
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()

	address := net.JoinHostPort(host.Address, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	return c.do(ctx, http.MethodPost, "/fetch", strings.NewReader("http://"+address+path))
}

// send pushes a binary through the port-forward, which no firewall or NetworkPolicy is in the way of.
func (c control) send(ctx context.Context, binary string) error {
	file, err := os.Open(binary)
	if err != nil {
		return err
	}
	// The request closes the file.
	return c.do(ctx, http.MethodPut, "/binary", file)
}

// deliver puts s.binary in the pod, by the quick way until that has failed once.
func (s *session) deliver(ctx context.Context) error {
	if !s.hostUnreachable {
		err := s.control.offer(ctx, s.host, s.binary.Path)
		if err == nil || ctx.Err() != nil {
			return err
		}
		s.ui.Debugf("The pod cannot fetch binaries from the host, so they take the port-forward: %v", err)
		s.hostUnreachable = true
	}
	return s.control.send(ctx, s.binary.Path)
}
