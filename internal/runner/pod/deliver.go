package pod

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/agent/delta"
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

// send pushes through the port-forward, which no firewall or NetworkPolicy is in the way of, how binary differs from base.
func (c control) send(ctx context.Context, base, binary []byte) (size int, err error) {
	var packed bytes.Buffer
	if err := delta.Write(&packed, base, binary); err != nil {
		return 0, err
	}
	size = packed.Len()
	return size, c.do(ctx, http.MethodPut, fmt.Sprintf("/binary?base=%x&target=%x", sha256.Sum256(base), sha256.Sum256(binary)), &packed)
}

// deliver puts s.binary in the pod, by the quick way until that has failed once.
func (s *session) deliver(ctx context.Context) error {
	if !s.hostUnreachable && s.host.Address != "" {
		err := s.control.offer(ctx, s.host, s.binary.Path)
		if err == nil || ctx.Err() != nil {
			return err
		}
		s.ui.Debugf("The pod cannot fetch binaries from the host, so they take the port-forward: %v", err)
		s.hostUnreachable = true
	}
	binary, err := os.ReadFile(s.binary.Path)
	if err != nil {
		return err
	}
	// A new pod may have this very binary in its image.
	bases := [][]byte{binary, nil}
	if s.sent != nil {
		bases = [][]byte{s.sent, binary, nil}
	}
	for _, base := range bases {
		began, size := time.Now(), 0
		if size, err = s.control.send(ctx, base, binary); err == nil {
			s.sent = binary
			s.ui.Debugf("Sent %d bytes for a binary of %d in %s", size, len(binary), time.Since(began).Round(time.Millisecond))
		}
		if !errors.Is(err, agent.ErrOtherBase) {
			break
		}
	}
	return err
}
