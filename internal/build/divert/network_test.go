package divert

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// oneService has multicast addresses, which the kernel refuses if a call is not diverted.
type oneService struct{ server string }

func (oneService) Lookup(_ context.Context, name string) (Records, bool) {
	records, own := map[string]Records{"db.svc": {Addresses: []string{"239.0.0.1"}}, "alias.svc": {Alias: "localhost"}, "absent.svc": {}}[name]
	return records, own
}

func (s oneService) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	switch address.String() {
	case "239.0.0.1:443":
		return new(net.Dialer).DialContext(ctx, "tcp", s.server)
	case "239.0.0.1:1":
		return nil, errors.New("no such\nport")
	}
	return nil, nil
}

const caller = `package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"
)

func main() {
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	for _, host := range []string{"db.svc", "localhost:" + os.Args[1], "alias.svc:" + os.Args[1]} {
		response, err := client.Get("https://" + host)
		if err != nil {
			panic(err)
		}
		io.Copy(os.Stdout, response.Body)
	}
	_, err := net.DialTCP("tcp4", nil, &net.TCPAddr{IP: net.IPv4(239, 0, 0, 1), Port: 443})
	fmt.Println(err)
	fmt.Println((&net.Resolver{PreferGo: true}).LookupHost(context.Background(), "db.svc"))
	fmt.Println(net.DefaultResolver.LookupIP(context.Background(), "ip6", "db.svc"))
	_, err = net.Dial("tcp", "absent.svc:1")
	fmt.Println(err)
	_, err = new(net.Dialer).Dial("tcp", "db.svc:1")
	fmt.Println(err, errors.Is(err, syscall.ECONNREFUSED))
	_, err = net.Dial("tcp", "239.0.0.2:1")
	fmt.Println(errors.As(err, new(*os.SyscallError)))
}
`

func TestNetwork(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprintln(w, r.TLS.ServerName) }))
	defer server.Close()
	// A socket's path must be short.
	dir, err := os.MkdirTemp("/tmp", "divert")
	must(err)
	defer func() { _ = os.RemoveAll(dir) }()
	socket, err := net.Listen("unix", filepath.Join(dir, "socket"))
	must(err)
	ServeNetwork(t.Context(), socket, oneService{server.Listener.Addr().String()})

	must(os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module m\n\ngo 1.16\n"), 0o600))
	must(os.WriteFile(filepath.Join(dir, "main.go"), []byte(caller), 0o600))
	overlay, err := Overlay(t.TempDir(), ".")
	must(err)
	compile := exec.CommandContext(t.Context(), "go", "build", overlay, "-ldflags=-s -w", "-o", "program")
	compile.Dir, compile.Env = dir, append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	must(Apply(filepath.Join(dir, "program")))

	program := exec.CommandContext(t.Context(), filepath.Join(dir, "program"), fmt.Sprint(server.Listener.Addr().(*net.TCPAddr).Port))
	program.Env = []string{NetworkVariable + "=" + socket.Addr().String()}
	const want = `db.svc
localhost
alias.svc
<nil>
[239.0.0.1] <nil>
[] lookup db.svc: no such host
dial tcp: lookup absent.svc: no such host
dial tcp 239.0.0.1:1: connect: connection refused: no such port true
true
`
	if got, err := program.CombinedOutput(); string(got) != want {
		t.Errorf("got (%v)\n%s\nwant\n%s", err, got, want)
	}
}
