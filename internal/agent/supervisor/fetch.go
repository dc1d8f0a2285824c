package main

import (
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

// fetch installs the binary at the URL that the request holds.
func fetch(r *http.Request, binary string) error {
	url, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, string(url), nil)
	if err != nil {
		return err
	}
	// The host is one hop away, whatever proxy the manager is given. A firewall may drop the attempt in silence.
	direct := &http.Transport{DialContext: (&net.Dialer{Timeout: time.Second}).DialContext, DisableKeepAlives: true}
	response, err := direct.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return install(response.Body, binary)
}
