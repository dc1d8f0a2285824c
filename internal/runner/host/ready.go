package host

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	probeLimit = 2 * time.Second
	// settleTime is how long a manager with nothing to probe must last to count as ready.
	settleTime = 500 * time.Millisecond
	// webhookPatience is how long after its start a manager is expected to begin serving webhooks.
	// Past it, whoever waits for the webhooks explains their absence.
	webhookPatience = 10 * time.Second
	// patience is how long Run waits in silence, and how long for a Secret that something may be about to write.
	patience   = 15 * time.Second
	readyLimit = 2 * time.Minute
)

// readiness is the container's readiness probe, if it is one that can be sent from the host.
type readiness struct {
	port int
	// get is nil if an open port is enough.
	get *corev1.HTTPGetAction
}

func readinessOf(container *corev1.Container) readiness {
	switch probe := container.ReadinessProbe; {
	case probe == nil:
	case probe.HTTPGet != nil:
		return readiness{containerPort(container, probe.HTTPGet.Port), probe.HTTPGet}
	case probe.TCPSocket != nil:
		return readiness{port: containerPort(container, probe.TCPSocket.Port)}
	case probe.GRPC != nil:
		return readiness{port: int(probe.GRPC.Port)}
	}
	return readiness{}
}

// probe says why the running manager is not ready, or returns nil.
func probe(ctx context.Context, s *spec, started time.Time) error {
	if len(s.servingPorts()) == 0 && time.Since(started) < settleTime {
		return errors.New("it has only just started")
	}
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	for _, route := range s.Routes {
		if port := s.hostPort(route.Target); time.Since(started) < webhookPatience && !servesTLS(ctx, port) {
			return fmt.Errorf("it serves no webhooks on port %d", port)
		}
	}
	// Last, because a probe that fails for want of the webhook server is logged too.
	if ready := readinessOf(s.container()); ready.port != 0 {
		if err := ready.check(ctx, address(loopback, s.hostPort(ready.port))); err != nil {
			return fmt.Errorf("its readiness probe fails: %w", err)
		}
	}
	return nil
}

func servesTLS(ctx context.Context, port int) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address(loopback, port))
	if err != nil {
		return false
	}
	// Without a handshake the manager would log an error.
	secure := tls.Client(conn, unverified())
	_ = secure.HandshakeContext(ctx)
	_ = secure.Close()
	return true
}

// unverified is for probes, which send nothing secret; the kubelet's verify nothing either.
func unverified() *tls.Config { return &tls.Config{InsecureSkipVerify: true} }

func (r readiness) check(ctx context.Context, address string) error {
	if r.get == nil {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	scheme := "http"
	if r.get.Scheme == corev1.URISchemeHTTPS {
		scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://"+address+"/"+strings.TrimPrefix(r.get.Path, "/"), nil)
	if err != nil {
		return err
	}
	for _, header := range r.get.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	response, err := (&http.Transport{TLSClientConfig: unverified(), DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s answers %s", request.URL.Path, response.Status)
	}
	return nil
}

// await returns once run is ready, has ended or has had its time. Under Delve, it need only have been launched.
func (r *Runner) await(ctx context.Context, s *spec, run report, limit time.Duration) error {
	began, warned := time.Now(), false
	for {
		var notYet error
		switch {
		case run.Exit != "":
			return r.crashed(s, run)
		case run.Missing != "":
			notYet = failure.Hint(fmt.Errorf("the manager cannot start: %s", run.Missing), "add it to the overlay, or to the manifests of ctrldev.yaml")
			limit = min(limit, patience)
		case run.Delve && len(proc.Find(r.dir.binary())) == 0 && time.Since(run.Started) < patience:
			notYet = errors.New("the debugger has not launched the manager")
		case run.Delve:
			return nil
		default:
			if notYet = probe(ctx, s, run.Started); notYet == nil {
				return nil
			}
			notYet = fmt.Errorf("the manager is not ready: %w", notYet)
		}
		waited := time.Since(began)
		if waited > limit {
			return &notReadyError{notYet, proc.TailFile(r.dir.log(), outputLines)}
		}
		if waited > patience && !warned {
			r.ui.Infof("Still waiting, because %v.", notYet)
			warned = true
		}
		// Quick at first, when a reload is waiting; a failing probe can put a line in the manager's log.
		if err := proc.Sleep(ctx, min(10*time.Millisecond+waited/20, 250*time.Millisecond)); err != nil {
			return err
		}
		var err error
		if run, err = ask(ctx, r.dir, request{Op: opReport}); err != nil {
			return err
		}
	}
}
