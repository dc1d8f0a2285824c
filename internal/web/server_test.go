package web

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/failure"
)

func startServer(t *testing.T) *url.URL {
	t.Helper()
	server, err := serve(t.Context(), 0, http.NewServeMux(), func() {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL())
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func TestGuard(t *testing.T) {
	address, other := startServer(t), startServer(t)
	if address.Hostname() != "127.0.0.1" {
		t.Errorf("the page is at %s", address)
	}
	for _, test := range []struct {
		name, method, host, path string
		code                     int
		says                     string
	}{
		{name: "the page", path: address.Path, code: 200, says: "<title>"},
		{name: "without the last slash", path: strings.TrimSuffix(address.Path, "/"), code: 200, says: "<title>"},
		{name: "a script", path: address.Path + "main.js", code: 200, says: "import"},
		{name: "through a tunnel", host: "localhost:1", path: address.Path, code: 200},
		{name: "no token", path: "/", code: 403, says: "whole address"},
		{name: "a script without it", path: "/main.js", code: 403},
		{name: "half of it", path: address.Path[:14] + "/", code: 403},
		{name: "another run's", path: other.Path, code: 403},
		{name: "another name", host: "example.com:" + address.Port(), path: address.Path, code: 421},
		{name: "a name that only begins well", host: "localhost.example.com", path: address.Path, code: 421},
		{name: "a write", method: http.MethodPost, path: address.Path, code: 405},
		{name: "no such file", path: address.Path + "server.go", code: 404},
	} {
		request, err := http.NewRequestWithContext(t.Context(), cmp.Or(test.method, http.MethodGet), "http://"+address.Host+test.path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host = test.host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != test.code || !strings.Contains(string(body), test.says) {
			t.Errorf("%s: got %s, %.60q; want %d, %q", test.name, response.Status, body, test.code, test.says)
		}
		if got := response.Header.Get("Content-Security-Policy"); !strings.Contains(got, "default-src 'none'") || strings.Contains(got, "unsafe") {
			t.Errorf("%s: the policy is %q", test.name, got)
		}
	}
}

func TestUnusablePorts(t *testing.T) {
	taken, _ := strconv.Atoi(startServer(t).Port())
	for port, code := range map[int]int{taken: failure.ExitFailed, -1: failure.ExitMisuse, 70000: failure.ExitMisuse} {
		_, err := serve(t.Context(), port, http.NewServeMux(), func() {})
		if failure.ExitCode(err) != code || !strings.Contains(err.Error()+strings.Join(failure.Hints(err), ""), "--ui-port") {
			t.Errorf("port %d: got %v, want the exit status %d and the flag's name", port, err, code)
		}
	}
}
