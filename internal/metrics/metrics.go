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

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

const (
	path    = "/metrics"
	timeout = 30 * time.Second
)

// Served says why a manager cannot be asked for its metrics now, if it cannot. status is nil if there is none.
func Served(status *manager.Status) error {
	switch {
	case status == nil || status.State == manager.Stopped || status.Where == "":
		return failure.Hint(errors.New("the manager is not running"), "run `ctrldev up`")
	case status.State == manager.Paused:
		return failure.Hint(errors.New("the manager is paused in the debugger, and serves nothing"), "let it continue")
	}
	return nil
}

// Reader keeps its token from one read to the next. The zero value is ready to use.
type Reader struct {
	token   string
	renewAt time.Time
}

// Read copies the metrics of a running manager, in Prometheus's text format.
func (r *Reader) Read(ctx context.Context, client *kube.Client, status manager.Status, to io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	dial, err := findEndpoint(ctx, client, status)
	if err != nil {
		return err
	}
	return r.fetch(ctx, dial, func() (string, error) { return readerToken(ctx, client) }, to)
}

type dialer func(context.Context) (net.Conn, error)

// fetch tries TLS first, and asks for a token only if the server wants one.
func (r *Reader) fetch(ctx context.Context, dial dialer, token func() (string, error), to io.Writer) error {
	client := &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		// Managers sign their own certificate for this port, and the token opens nothing but metrics.
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		DisableKeepAlives: true,
	}}
	if time.Now().After(r.renewAt) {
		r.token = ""
	}
	get := func(scheme string) (*http.Response, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://localhost"+path, nil)
		if err != nil {
			return nil, err
		}
		if r.token != "" {
			request.Header.Set("Authorization", "Bearer "+r.token)
		}
		return client.Do(request)
	}

	response, err := get("https")
	if errors.Is(err, http.ErrSchemeMismatch) {
		response, err = get("http")
	}
	if err == nil && r.token == "" && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
		_ = response.Body.Close()
		if r.token, err = token(); err != nil {
			return err
		}
		r.renewAt = time.Now().Add(tokenSeconds*time.Second - time.Minute)
		response, err = get(response.Request.URL.Scheme)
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
