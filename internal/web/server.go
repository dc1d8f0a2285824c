// Package web serves the page that shows a project's loop, objects, timeline, log and metrics.
package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
)

//go:embed assets
var assets embed.FS

// policy lets the page load only this server's files, and makes the browser refuse to parse any string as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Server is a page on the loopback interface.
type Server struct {
	url   string
	close func()
}

// URL is the page's address. Its path is a secret, which is new for each Server.
func (s *Server) URL() string { return s.url }

// Close stops serving, and waits until whatever was collecting for the page has ended.
func (s *Server) Close() { s.close() }

// serve answers with the page's files and with api. Port 0 is any free one. closed is called by Close.
func serve(ctx context.Context, port int, api *http.ServeMux, closed func()) (*Server, error) {
	if port < 0 || port > 65535 {
		return nil, failure.Usage("--ui-port is %d; it must be between 0 and 65535", port)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("serving the page: %w", err), "choose another port with --ui-port, or 0 for any free one")
	}
	api.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, path.Join("assets", r.URL.Path))
	})
	token := strings.ToLower(rand.Text())
	server := &http.Server{Handler: guard(token, api), ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // It ends only when it is closed.
	return &Server{
		url: "http://" + listener.Addr().String() + "/" + token + "/",
		close: func() {
			_ = server.Close()
			closed()
		},
	}, nil
}

// guard passes on the requests whose path begins with token, without that part.
// The token is not a cookie, because a browser sends those to every port of a host.
func guard(token string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")

		given, _, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		// Another name is another site's, pointed at this machine. The port may differ behind a tunnel.
		case !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "This page answers only to 127.0.0.1 and localhost.", http.StatusMisdirectedRequest)
		case subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
			http.Error(w, "Open the whole address that ctrldev printed. It is new on each run.", http.StatusForbidden)
		case !hasSlash:
			http.Redirect(w, r, "/"+token+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answer serves what view returns as JSON.
func answer[T any](view func(query url.Values) T) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := json.Marshal(view(r.URL.Query()))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	}
}
