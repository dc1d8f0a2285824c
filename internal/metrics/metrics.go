// Package metrics reads the manager's Prometheus metrics, wherever it runs and however it guards them.
package metrics

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manager"
)

const (
	path    = "/metrics"
	timeout = 30 * time.Second
)

// Read copies the metrics of a running manager, in Prometheus's text format.
func Read(ctx context.Context, client *deploy.Client, status manager.Status, to io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	dial, err := findEndpoint(ctx, client, status)
	if err != nil {
		return err
	}
	return fetch(ctx, dial, func() (string, error) { return readerToken(ctx, client.Core) }, to)
}

type dialer func(context.Context) (net.Conn, error)

// fetch tries TLS first, and asks for a token only if the server wants one.
func fetch(ctx context.Context, dial dialer, token func() (string, error), to io.Writer) error {
	client := &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		// Managers sign their own certificate for this port, and the token opens nothing but metrics.
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		DisableKeepAlives: true,
	}}
	get := func(scheme string, header http.Header) (*http.Response, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://localhost"+path, nil)
		if err != nil {
			return nil, err
		}
		request.Header = header
		return client.Do(request)
	}

	response, err := get("https", http.Header{})
	if errors.Is(err, http.ErrSchemeMismatch) {
		response, err = get("http", http.Header{})
	}
	if err == nil && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
		_ = response.Body.Close()
		bearer, tokenErr := token()
		if tokenErr != nil {
			return tokenErr
		}
		response, err = get(response.Request.URL.Scheme, http.Header{"Authorization": {"Bearer " + bearer}})
	}
	if err != nil {
		return failure.Hint(fmt.Errorf("the manager's metrics port does not answer: %w", err), "see `ctrldev status` and `ctrldev logs`")
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return failure.Hint(fmt.Errorf("the manager answers %s with %s: %s", path, response.Status, strings.TrimSpace(string(reason))),
			"see `ctrldev logs`; to check tokens, a manager needs the right to create tokenreviews and subjectaccessreviews")
	}
	_, err = io.Copy(to, response.Body)
	return err
}
