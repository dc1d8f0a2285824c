package local

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/cluster"
)

// answerLimit is how long a running API server, on a busy machine, has to say that it is ready.
const answerLimit = 10 * time.Second

// Status tells absent, stopped, unhealthy and ready apart.
func (c *Cluster) Status(ctx context.Context) (cluster.Status, error) {
	status := cluster.Status{Type: cluster.Local, Name: c.project.Name, State: cluster.Absent, SimulatedPods: true}
	r, err := c.dir.record()
	if err != nil || !r.exists() {
		return status, err
	}
	status.Version = r.Assets.Version
	if r.rebuilt {
		status.State, status.Reason = cluster.Unhealthy, "its record is missing or damaged; `ctrldev up` rebuilds it, and keeps the objects"
		return status, nil
	}
	status.State, status.Reason = c.health(ctx, r)
	return status, ctx.Err()
}

func (c *Cluster) health(ctx context.Context, r record) (_ cluster.State, reason string) {
	_, supervised := c.dir.server(supervisor).Running()
	for _, name := range servers() {
		_, running := c.dir.server(name).Running()
		if running && !supervised {
			return cluster.Unhealthy, name + " has outlived its supervisor"
		}
		if failure := c.dir.lastFailure(name); supervised && !running && failure != "" {
			reason, _, _ = strings.Cut(failure, "\n")
			return cluster.Unhealthy, reason
		}
	}
	if !supervised {
		return cluster.Stopped, ""
	}
	if err := c.dir.ask(ctx, r, "/readyz"); err != nil {
		return cluster.Unhealthy, apiServer + " is not ready: " + err.Error()
	}
	return cluster.Ready, ""
}

var failedCheck = regexp.MustCompile(`\[-\](\S+)`)

// ask succeeds if the API server answers path with 200. It trusts only the cluster's own authority,
// so that a stranger on the port is not taken for the server.
func (d directory) ask(ctx context.Context, r record, path string) error {
	client, err := tls.LoadX509KeyPair(d.pki(admin+".crt"), d.pki(admin+".key"))
	if err != nil {
		return err
	}
	ca, err := os.ReadFile(d.pki(authority + ".crt"))
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	transport := &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{client}},
		DisableKeepAlives: true,
	}

	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+r.address()+path, nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusOK {
		return err
	}
	if check := failedCheck.FindSubmatch(body); check != nil {
		return fmt.Errorf("its check %s fails", check[1])
	}
	return errors.New(response.Status)
}
