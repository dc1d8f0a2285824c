// Package proxy stands between a manager and the API server. It lets an Observer see, change or lose
// the answer to each write, and can cut the manager off from all news of the cluster.
package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/ctrldev/ctrldev/internal/agent/tap"
	"github.com/ctrldev/ctrldev/internal/pki"
)

// Observer decides what becomes of the manager's requests. Its methods are called concurrently.
type Observer interface {
	// Write returns the answer that the manager gets, or nil to lose it. send passes the request on,
	// and returns nil if the API server does not answer.
	Write(request Request, send func() *Answer) *Answer
	// Other hears how any other request went. The answer has a body only if it is a refusal.
	Other(request Request, answer *Answer)
}

// Proxy forwards requests with the credentials that they came with, and has none of its own.
type Proxy struct {
	listener net.Listener
	server   *http.Server
	observer Observer
	upstream *url.URL
	carrier  http.RoundTripper

	inFlight atomic.Int64
	// epoch counts the calls of CutOff.
	epoch atomic.Int64
}

type connectionEpoch struct{}

// Listen takes a port on loopback, so that the URL is known before there is a cluster.
func Listen() (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener}
	p.server = &http.Server{
		Handler: http.HandlerFunc(p.handle),
		// Managers that are killed leave broken connections, of which nobody need hear.
		ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, connectionEpoch{}, p.epoch.Load())
		},
	}
	return p, nil
}

// URL is what the manager must take for the API server's.
func (p *Proxy) URL() string { return "https://" + p.listener.Addr().String() }

// Start serves in the background, until Close.
func (p *Proxy) Start(cluster *rest.Config, serving pki.Pair, observer Observer) (err error) {
	certificate, err := tls.X509KeyPair(serving.Cert, serving.Key)
	if err != nil {
		return err
	}
	if p.upstream, err = url.Parse(cluster.Host); err != nil {
		return err
	}
	if p.carrier, err = rest.TransportFor(rest.AnonymousClientConfig(cluster)); err != nil {
		return err
	}
	p.observer = observer
	p.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}}
	go func() { _ = p.server.ServeTLS(p.listener, "", "") }()
	return nil
}

// Close ends every connection.
func (p *Proxy) Close() { _, _ = p.server.Close(), p.listener.Close() }

// Busy reports whether a request is waiting for its answer. An open watch is not.
func (p *Proxy) Busy() bool { return p.inFlight.Load() > 0 }

// CutOff makes the manager that is connected now as good as down: its watches fall silent and its writes hang.
// Its reads and its Lease go on, so that it can still serve webhooks. The next manager is not affected.
func (p *Proxy) CutOff() { p.epoch.Add(1) }

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	request := requestOf(r)
	r.Header.Del("Accept-Encoding")
	if request.mayWrite(r) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !electsLeader(request, body) {
			p.write(w, r, request)
			return
		}
	}
	p.pass(w, r, request)
}

func (p *Proxy) write(w http.ResponseWriter, r *http.Request, request Request) {
	if r.Context().Value(connectionEpoch{}) != p.epoch.Load() {
		<-r.Context().Done()
		return
	}
	p.inFlight.Add(1)
	defer p.inFlight.Add(-1)
	answer := p.observer.Write(request, func() *Answer {
		// A write goes through even if its manager dies meanwhile, so that it is known whether it did.
		out := r.Clone(context.WithoutCancel(r.Context()))
		out.RequestURI, out.Host, out.URL.Scheme, out.URL.Host = "", "", p.upstream.Scheme, p.upstream.Host
		out.Header.Set("Accept", tap.OnlyJSON(r.Header.Get("Accept")))
		response, err := p.carrier.RoundTrip(out)
		if err != nil {
			return nil
		}
		return readAnswer(response)
	})
	if answer == nil {
		panic(http.ErrAbortHandler)
	}
	answer.writeTo(w)
}

func (p *Proxy) pass(w http.ResponseWriter, r *http.Request, request Request) {
	epoch := p.epoch.Load()
	p.inFlight.Add(1)
	answered := false
	defer func() {
		if !answered {
			p.inFlight.Add(-1)
		}
	}()
	forwarder := &httputil.ReverseProxy{
		Rewrite:   func(out *httputil.ProxyRequest) { out.SetURL(p.upstream) },
		Transport: p.carrier,
		ErrorLog:  p.server.ErrorLog,
		ModifyResponse: func(response *http.Response) error {
			answer := &Answer{Code: response.StatusCode}
			if response.StatusCode == http.StatusForbidden {
				if answer = readAnswer(response); answer == nil {
					return io.ErrUnexpectedEOF
				}
				response.Body = io.NopCloser(bytes.NewReader(answer.body))
			} else if request.Verb == "watch" {
				response.Body = &silenceable{response.Body, func() bool { return p.epoch.Load() != epoch }, r.Context()}
			}
			if p.observer.Other(request, answer); answer.scales != nil && response.StatusCode == http.StatusOK {
				response.Body = weighed{response.Body, answer.scales}
			}
			answered = true
			p.inFlight.Add(-1)
			return nil
		},
	}
	forwarder.ServeHTTP(w, r)
}

// silenceable is a watch that, once silenced, stays open and says nothing.
type silenceable struct {
	io.ReadCloser
	silenced func() bool
	request  context.Context
}

func (s *silenceable) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if s.silenced() {
		<-s.request.Done()
		return 0, s.request.Err()
	}
	return n, err
}
