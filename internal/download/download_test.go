package download_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/state"
)

func fetch(t *testing.T, text string) (string, error) {
	t.Helper()
	address, err := download.Parse(text)
	if err != nil {
		return "", err
	}
	return download.Once(t.Context(), address, 1<<20, func(data []byte) (string, error) {
		if string(data) == "portal" {
			return "", errors.New("not what was asked for")
		}
		return string(data), nil
	})
}

func pin(content string) string { return fmt.Sprintf("#sha256=%x", sha256.Sum256([]byte(content))) }

func TestOnce(t *testing.T) {
	t.Setenv(state.HomeVariable, t.TempDir())
	var content atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, content.Load()) }))
	defer server.Close()
	for _, step := range []struct{ served, fragment, want string }{
		{"portal", "", "not what was asked for"},
		{"one", pin("other"), "wrong checksum"},
		{"two", "", "two"},
		{"three", "", "two"},
		{"three", pin("two"), "two"},
		{"three", strings.ToUpper(pin("three")), "three"},
		{"", pin("three"), "three"},
		{"", "", "two"},
		{"", pin("four"), "cannot be fetched"},
	} {
		if content.Store(step.served); step.served == "" {
			server.Close()
		}
		if got, err := fetch(t, server.URL+"/file"+step.fragment); !strings.Contains(fmt.Sprint(got, err), step.want) {
			t.Errorf("%+v: got %q, %v", step, got, err)
		}
	}
}

func TestABusyServerIsAskedAgain(t *testing.T) {
	t.Setenv(state.HomeVariable, t.TempDir())
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprint(w, "answer ", requests.Load())
	}))
	defer server.Close()
	if got, err := fetch(t, server.URL); got != "answer 2" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFailuresNameTheirCauseAndNoSecret(t *testing.T) {
	t.Setenv(state.HomeVariable, t.TempDir())
	mux := http.NewServeMux()
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	mux.Handle("/away", http.RedirectHandler("ftp://127.0.0.1/file", http.StatusFound))
	mux.HandleFunc("/large", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2<<20)) })
	mux.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "10") })
	server, untrusted := httptest.NewServer(mux), httptest.NewTLSServer(mux)
	defer server.Close()
	defer untrusted.Close()
	gone := httptest.NewServer(mux)
	gone.Close()
	for text, want := range map[string]string{
		server.URL + "/absent?token=secret": "/absent cannot be fetched: 404 Not Found",
		server.URL + "/loop":                "redirects without end",
		server.URL + "/away":                "not an https URL",
		server.URL + "/large":               "larger than the limit of 1 MiB",
		server.URL + "/cut":                 "unexpected EOF",
		server.URL + "/a#sha256=12":         "no checksum",
		gone.URL + "/a":                     "connection refused",
		untrusted.URL + "/a":                "certificate",
		"https://host:port/a":               "malformed",
	} {
		_, err := fetch(t, strings.Replace(text, "://", "://user:secret@", 1))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
