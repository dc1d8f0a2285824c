package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/agent/tap"
)

const (
	// keptBytes bounds the lines that wait for the recorder. They are in memory only, since a pod's log is read by others.
	keptBytes = 8 << 20
	// lastRequests is the time that a stopping manager has to give up its Lease.
	lastRequests = time.Second
)

// runTap serves the proxy with tls.crt and tls.key from dir. It trusts cluster.crt there for the API server.
func runTap(ctx context.Context, d door, proxy, dir, namespace string) error {
	authority, err := os.ReadFile(filepath.Join(dir, "cluster.crt"))
	if err != nil {
		return err
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority)
	// With a TLS configuration of its own, it keeps to HTTP/1.
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, MaxIdleConnsPerHost: 16}
	lines := &backlog{changed: make(chan struct{})}
	upstream := &url.URL{Scheme: "https", Host: net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))}
	failed := make(chan error, 2)
	go func() {
		front := &http.Server{Addr: proxy, Handler: tap.New(upstream, tap.Confine(namespace, transport), lines.add), ReadHeaderTimeout: time.Minute}
		failed <- front.ListenAndServeTLS(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	}()
	go func() {
		err := d.serve(ctx, lines)
		time.Sleep(lastRequests)
		failed <- err
	}()
	return <-failed
}

// backlog holds the newest lines.
type backlog struct {
	mu      sync.Mutex
	lines   []line
	size    int
	changed chan struct{}
}

type line struct {
	id   string
	text []byte
}

func (b *backlog) add(id string, text []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines, b.size = append(b.lines, line{id, text}), b.size+len(text)
	for b.size > keptBytes {
		b.lines, b.size = b.lines[1:], b.size-len(b.lines[0].text)
	}
	close(b.changed)
	b.changed = make(chan struct{})
}

// after returns the lines that follow the one with id, or all if that is not among them.
func (b *backlog) after(id string) ([]line, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := len(b.lines)
	for first > 0 && b.lines[first-1].id != id {
		first--
	}
	return b.lines[first:], b.changed
}

// ServeHTTP sends the lines after the one that the query names, for as long as the caller listens.
func (b *backlog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for last := r.URL.Query().Get("after"); ; {
		lines, changed := b.after(last)
		for _, next := range lines {
			_, _ = w.Write(next.text) // the flush reports a failure
			last = next.id
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
