package host

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/agent/tap"
	"github.com/ctrldev/ctrldev/internal/proc/logfile"
)

// requestsLimit bounds each of the two files of lines that wait for the recorder.
const requestsLimit = 16 << 20

// tapURL returns where the proxy in front of the manager is to listen. It stays there, so that a running manager is left alone.
func (r *Runner) tapURL() (string, error) {
	if _, running := r.dir.supervisor().Running(); running {
		if last, err := loadSpec(r.dir); err == nil && last.Server != "" {
			return last.Server, nil
		}
	}
	port, err := sparePort(r.seed()+"tap", portFree)
	return "https://" + address(loopback, port), err
}

// serveTap stands for the API server. It goes by the context's own proxy, if that has one.
func (s *supervisor) serveTap(ctx context.Context) error {
	serving, authority, err := agent.TapCertificate(ctx, s.dir.project())
	if err != nil {
		return err
	}
	s.mirror.authority = authority
	certificate, err := tls.X509KeyPair(serving.Cert, serving.Key)
	if err != nil {
		return err
	}
	anonymous := rest.AnonymousClientConfig(s.client.Config)
	anonymous.NextProtos = []string{"http/1.1"}
	transport, err := rest.TransportFor(anonymous)
	if err != nil {
		return err
	}
	server, _, err := rest.DefaultServerUrlFor(anonymous)
	if err != nil {
		return err
	}
	lines, err := logfile.Create(s.dir.requests(), requestsLimit)
	if err != nil {
		return err
	}
	socket, err := net.Listen("tcp", strings.TrimPrefix(s.spec.Server, "https://"))
	if err != nil {
		return fmt.Errorf("listening for the manager's requests: %w", err)
	}
	var writing sync.Mutex
	proxy := &http.Server{
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}, ReadHeaderTimeout: time.Minute,
		Handler: tap.New(server, tap.Confine(s.client.Guest.Terms().Confinement(), transport), func(_ string, line []byte) {
			writing.Lock()
			defer writing.Unlock()
			_, _ = lines.Write(line) // the manager's work comes before its record
		}),
	}
	// It lasts as long as the process, since a manager that is being stopped gives up its Lease.
	go func() { _ = proxy.ServeTLS(socket, "", "") }()
	return nil
}

// Requests copies the lines that the proxy writes in place of an audit log, until ctx ends.
func (r *Runner) Requests(ctx context.Context, to io.Writer) error {
	return logfile.Copy(ctx, to, r.dir.requests(), true)
}
