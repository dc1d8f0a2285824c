// Package download fetches what a project names by URL, and keeps it for work without a network.
package download

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/ctrldev/ctrldev/internal/failure"
)

const (
	// answerLimit is how long a server may take to begin its answer, and totalLimit to end it.
	answerLimit = 20 * time.Second
	totalLimit  = 5 * time.Minute

	maxRedirects = 10
	maxRetries   = 3
)

var checksumFragment = regexp.MustCompile(`^sha256=([0-9a-f]{64})$`)

// IsURL tells a URL, of any scheme, from a path.
func IsURL(text string) bool { return strings.Contains(text, "://") }

// IsLoopback reports whether a URL names this machine, which needs no TLS.
func IsLoopback(address *url.URL) bool {
	return address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
}

// Address is a URL that may be fetched.
type Address struct {
	url *url.URL
	// checksum is the SHA-256 that the content must have, in lower-case hex, or empty.
	checksum string
}

// Parse reads an https URL, which may end in #sha256=HEX.
func Parse(text string) (Address, error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Host == "" && parsed.Scheme != "file" {
		// The text may hold a password, and so may the parser's error.
		return Address{}, failure.Hint(errors.New("the URL is malformed"), "write it as https://HOST/PATH")
	}
	address, fragment := Address{url: parsed}, parsed.Fragment
	parsed.Fragment, parsed.RawFragment = "", ""
	if err := checkScheme(parsed); err != nil {
		return Address{}, err
	}
	if match := checksumFragment.FindStringSubmatch(strings.ToLower(fragment)); match != nil {
		address.checksum = match[1]
	} else if fragment != "" {
		return Address{}, failure.Hint(fmt.Errorf("%s ends in #%s, which is no checksum", address, fragment),
			"write #sha256= and the 64 hexadecimal digits that sha256sum prints")
	}
	return address, nil
}

func checkScheme(address *url.URL) error {
	if address.Scheme == "https" || address.Scheme == "http" && IsLoopback(address) {
		return nil
	}
	return failure.Hint(fmt.Errorf("%s is not an https URL", Redact(address)), "use https, or download the file and name its path")
}

// Redact leaves out the parts of a URL that may hold a password or a token.
func Redact(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

func (a Address) String() string { return Redact(a.url) }

// Get returns the content, which may have up to limit bytes.
func (a Address) Get(ctx context.Context, limit int64) ([]byte, error) {
	data, err := a.read(ctx, limit)
	if withAddress := (*url.Error)(nil); errors.As(err, &withAddress) {
		err = withAddress.Err
	}
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("%s cannot be fetched: %w", a, err), "check the URL and the network; once fetched, it is kept for work offline")
	}
	return data, a.verify(data)
}

func (a Address) read(ctx context.Context, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.url.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := Client().Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return data, err
}

func (a Address) verify(data []byte) error {
	if got := fmt.Sprintf("%x", sha256.Sum256(data)); a.checksum != "" && got != a.checksum {
		return failure.Hint(fmt.Errorf("%s has the wrong checksum: its SHA-256 is %s, not %s", a, got, a.checksum),
			"find out why it differs before you trust the new content")
	}
	return nil
}

// Client gives up on a silent server, asks a busy one again, and follows no redirection away from TLS.
func Client() *http.Client {
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: answerLimit}).DialContext,
		TLSHandshakeTimeout:   answerLimit,
		ResponseHeaderTimeout: answerLimit,
		DisableKeepAlives:     true,
		// Some servers label a .tgz as compressed in transit, and unpacking it would spoil its checksum.
		DisableCompression: true,
	}
	policy := &retry.GenericPolicy{
		Retryable: func(response *http.Response, err error) (bool, error) {
			return err == nil && (response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError), err
		},
		Backoff: retry.DefaultBackoff, MaxWait: 3 * time.Second, MaxRetry: maxRetries,
	}
	return &http.Client{
		Timeout:   totalLimit,
		Transport: &retry.Transport{Base: transport, Policy: func() retry.Policy { return policy }},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			switch {
			case len(earlier) >= maxRedirects:
				return errors.New("it redirects without end")
			case next.URL.Scheme != "https" && !IsLoopback(earlier[0].URL):
				return fmt.Errorf("it redirects to %s, which is not an https URL", Redact(next.URL))
			}
			return checkScheme(next.URL)
		},
	}
}
