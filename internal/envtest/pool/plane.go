package pool

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/pki"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/relay"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	bootLimit   = 3 * time.Minute
	reloadLimit = 10 * time.Second
	portTries   = 5

	// poolUser makes the pool's own requests, and its controllers'.
	poolUser      = "ctrldev-testpool"
	poolTokenFile = "tokens.csv"
)

// plane is an etcd and an API server that serve one suite, once.
type plane struct {
	recipe recipe
	ca     *pki.CA
	// token is the pool's own way in, which outlasts the change of client CA.
	token string
	// dir holds the servers' files. logs is elsewhere, because it outlives them.
	dir, logs string
	// destroy kills the servers; run then removes their files.
	destroy context.CancelFunc

	// The fields below are set once booted is closed.
	booted    chan struct{}
	err       error
	etcd      *etcd
	apiServer *process
	address   string
}

// run boots the plane, and returns when it has been destroyed or has failed to boot, and nothing is left of it.
func (p *plane) run(ctx context.Context, booted func(*plane)) {
	defer func() { _, _ = os.RemoveAll(p.dir), os.RemoveAll(p.logs) }()
	stopStorage, err := p.boot(ctx)
	p.err = cmp.Or(ctx.Err(), err)
	close(p.booted)
	booted(p)
	if err == nil {
		<-ctx.Done()
	}
	p.destroy()
	if p.apiServer != nil {
		<-p.apiServer.exited
	}
	if p.etcd != nil {
		<-p.etcd.exited
	}
	if stopStorage != nil {
		stopStorage()
	}
}

func (p *plane) boot(ctx context.Context) (stopStorage func(), err error) {
	if err := p.writeFiles(); err != nil {
		return nil, err
	}
	if p.etcd, err = startEtcd(ctx, p.recipe, p.dir, p.logs); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	stopStorage = relay.Serve(ctx, listener, func(ctx context.Context, client net.Conn) {
		if server, err := p.etcd.dial(ctx); err == nil {
			_ = relay.Join(ctx, client, backdater{client}, server)
		}
	})
	for range portTries {
		if err = p.startAPIServer(ctx, listener.Addr().String()); err == nil {
			err = p.awaitHealth(ctx)
		}
		if err == nil || !strings.Contains(err.Error(), "address already in use") {
			break
		}
	}
	return stopStorage, err
}

func (p *plane) writeFiles() error {
	if err := errors.Join(state.MkdirAll(p.dir), state.MkdirAll(p.logs)); err != nil {
		return err
	}
	serving, err := p.ca.Issue(pki.Request{Name: "kube-apiserver", Hosts: []string{loopback}, Server: true})
	if err != nil {
		return err
	}
	signer, err := pki.NewCA("ctrldev-tokens")
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		servingCertFile: serving.Cert, servingKeyFile: serving.Key, clientCAFile: p.ca.Cert,
		tokenCertFile: signer.Cert, tokenKeyFile: signer.Key, watchPolicyFile: []byte(watchPolicy),
		poolTokenFile: []byte(p.token + "," + poolUser + "," + poolUser + ",system:masters\n"),
	} {
		if err := os.WriteFile(p.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (p *plane) path(name string) string { return filepath.Join(p.dir, name) }

func (p *plane) startAPIServer(ctx context.Context, storage string) error {
	port, err := unreservedPort()
	if err != nil {
		return err
	}
	p.address = net.JoinHostPort(loopback, port)
	cmd := proc.Command(ctx, p.recipe.apiServer, withoutRoute(append(slices.Clone(p.recipe.flags),
		"--etcd-servers=http://"+storage, "--bind-address="+loopback, "--secure-port="+port,
		"--cert-dir="+p.dir, "--client-ca-file="+p.path(clientCAFile),
		"--service-account-issuer=https://"+p.address+"/",
		"--service-account-key-file="+p.path(tokenCertFile), "--service-account-signing-key-file="+p.path(tokenKeyFile),
		"--token-auth-file="+p.path(poolTokenFile),
		"--audit-policy-file="+p.path(watchPolicyFile), "--audit-log-path="+p.path(watchLogFile),
	))...)
	// Collecting less often saves CPU while it boots.
	cmd.Env = append([]string{"GOGC=200"}, p.recipe.env...)
	p.apiServer, err = startProcess(cmd, string(envtest.APIServer), p.dir, p.logs)
	return err
}

// unreservedPort returns a free port that no envtest has chosen and is about to use.
func unreservedPort() (string, error) {
	cache, _ := os.UserCacheDir()
	for {
		number, err := proc.FreePort()
		if err != nil {
			return "", err
		}
		port := strconv.Itoa(number)
		if info, err := os.Stat(filepath.Join(cache, "kubebuilder-envtest", "port-"+port)); err != nil || time.Since(info.ModTime()) > 2*time.Minute {
			return port, nil
		}
	}
}

// withoutRoute adds what an API server needs on a machine with no default route, where it finds no address to advertise.
func withoutRoute(args []string) []string {
	if flagValue(args, "--advertise-address") != "" {
		return args
	}
	if _, err := utilnet.ResolveBindAddress(net.ParseIP(flagValue(args, "--bind-address"))); err == nil {
		return args
	}
	// Endpoints may not hold a loopback address.
	return append([]string{"--advertise-address=" + loopback, "--endpoint-reconciler-type=none"}, args...)
}

// awaitHealth makes envtest's own check, which is anonymous.
func (p *plane) awaitHealth(ctx context.Context) error {
	client, err := p.client()
	if err != nil {
		return err
	}
	defer client.http.CloseIdleConnections()
	client.token = ""
	return p.await(ctx, "become healthy", bootLimit, 50*time.Millisecond, func(ctx context.Context) bool {
		return client.status(ctx, "/healthz") == http.StatusOK
	})
}

// await polls until done, a server ends, or limit has passed.
func (p *plane) await(ctx context.Context, what string, limit, interval time.Duration, done func(context.Context) bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("kube-apiserver did not %s in %s", what, limit))
	defer cancel()
	for !done(ctx) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-p.etcd.exited:
			return p.etcd.err
		case <-p.apiServer.exited:
			return p.apiServer.err
		case <-time.After(interval):
		}
	}
	return nil
}

// adopt gives the API server the identity that envtest made in certDir, and waits until a handshake shows it.
// The server watches these files. It goes on trusting extraCA, which may be nil.
func (p *plane) adopt(ctx context.Context, certDir string, extraCA []byte) error {
	serving, err := pki.Load(filepath.Join(certDir, strings.TrimSuffix(servingCertFile, ".crt")))
	if err != nil {
		return err
	}
	want, err := tls.X509KeyPair(serving.Cert, serving.Key)
	if err != nil {
		return err
	}
	clients, err := os.ReadFile(filepath.Join(certDir, clientCAFile))
	if err != nil {
		return err
	}
	if err := errors.Join(
		os.WriteFile(p.path(clientCAFile), slices.Concat(clients, extraCA), 0o600),
		os.WriteFile(p.path(servingKeyFile), serving.Key, 0o600),
		os.WriteFile(p.path(servingCertFile), serving.Cert, 0o600),
	); err != nil {
		return err
	}
	return p.await(ctx, "load the suite's certificates", reloadLimit, 2*time.Millisecond, func(ctx context.Context) bool {
		cert, authorities := p.handshake(ctx)
		// The plane began with the pool's authority alone, so any other is the suite's.
		return bytes.Equal(cert, want.Certificate[0]) &&
			slices.ContainsFunc(authorities, func(name []byte) bool { return !bytes.Contains(name, []byte(authorityName)) })
	})
}

// handshake returns the server's certificate and the names of the authorities whose clients it accepts.
func (p *plane) handshake(ctx context.Context) (cert []byte, authorities [][]byte) {
	dialer := tls.Dialer{Config: &tls.Config{
		// The caller compares the certificate itself, and nothing is sent.
		InsecureSkipVerify: true,
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			authorities = request.AcceptableCAs
			return &tls.Certificate{}, nil
		},
	}}
	conn, err := dialer.DialContext(ctx, "tcp", p.address)
	if err != nil {
		return nil, nil
	}
	defer func() { _ = conn.Close() }()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Raw, authorities
}

// shareTokenKey replaces the suite's token signing key, which a running server cannot take, with the plane's.
func (p *plane) shareTokenKey(certDir string) error {
	for _, name := range []string{tokenCertFile, tokenKeyFile} {
		content, err := os.ReadFile(p.path(name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(certDir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// ready reports whether the plane has booted and still runs.
func (p *plane) ready() bool {
	return !p.booting() && p.err == nil && p.etcd.alive() && p.apiServer.alive()
}

func (p *plane) booting() bool {
	select {
	case <-p.booted:
		return false
	default:
		return true
	}
}
