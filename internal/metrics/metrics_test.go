package metrics

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestPodPort(t *testing.T) {
	tests := []struct {
		container corev1.Container
		want      int
	}{
		{corev1.Container{}, 8080},
		{corev1.Container{Args: []string{"--metrics-bind-address=:8443", "--metrics-secure=1"}}, 8443},
		{corev1.Container{Command: []string{"/manager", "-metrics-addr", "127.0.0.1:9090"}}, 9090},
		{corev1.Container{Args: []string{"--metrics-bind-address=[::]:1", "--metrics-bind-address=0"}}, 0},
		{corev1.Container{Ports: []corev1.ContainerPort{{Name: "webhook", ContainerPort: 9443}, {Name: "http-metrics", ContainerPort: 2112}}}, 2112},
	}
	for _, test := range tests {
		if got := podPort([]corev1.Container{{Name: "sidecar"}, test.container}); got != test.want {
			t.Errorf("%+v: got %d, want %d", test.container, got, test.want)
		}
	}
}

func TestFetch(t *testing.T) {
	tests := []struct {
		name, wantsHeader, want string
		serve                   func(http.Handler) *httptest.Server
	}{
		{"plain", "", "up 1", httptest.NewServer},
		{"TLS and a token", "Bearer good", "up 1", httptest.NewTLSServer},
		{"refused", "Bearer another", "401 Unauthorized: who?", httptest.NewTLSServer},
	}
	for _, test := range tests {
		server := test.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != test.wantsHeader {
				http.Error(w, "who?", http.StatusUnauthorized)
				return
			}
			_, _ = io.WriteString(w, "up 1")
		}))
		dial := func(context.Context) (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) }
		var got strings.Builder
		var reader Reader
		tokens := 0
		for range 2 {
			if err := reader.fetch(t.Context(), dial, func() (string, error) { tokens++; return "good", nil }, &got); err != nil {
				got.WriteString(err.Error())
			}
		}
		if strings.Count(got.String(), test.want) != 2 || tokens > 1 {
			t.Errorf("%s: got %q with %d tokens, want %q twice with one at most", test.name, got.String(), tokens, test.want)
		}
		server.Close()
	}
}
