package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCertificatesVerifyOnlyForTheirPurpose(t *testing.T) {
	ca := must(NewCA("test"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.Cert)
	serving := must(ca.Issue(Request{Name: "server", Hosts: []string{"hook.system.svc", "127.0.0.1"}, Server: true}))
	client := must(ca.Issue(Request{Name: "admin", Groups: []string{"system:masters"}, Client: true}))
	for _, test := range []struct {
		name  string
		pair  Pair
		host  string
		usage x509.ExtKeyUsage
		valid bool
	}{
		{"server by name", serving, "hook.system.svc", x509.ExtKeyUsageServerAuth, true},
		{"server by address", serving, "127.0.0.1", x509.ExtKeyUsageServerAuth, true},
		{"server by another name", serving, "other.system.svc", x509.ExtKeyUsageServerAuth, false},
		{"server as a client", serving, "", x509.ExtKeyUsageClientAuth, false},
		{"client", client, "", x509.ExtKeyUsageClientAuth, true},
		{"client as a server", client, "", x509.ExtKeyUsageServerAuth, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			leaf := must(tls.X509KeyPair(test.pair.Cert, test.pair.Key)).Leaf
			_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: test.host, KeyUsages: []x509.ExtKeyUsage{test.usage}})
			if (err == nil) != test.valid {
				t.Errorf("Verify() = %v, want valid = %v", err, test.valid)
			}
		})
	}
}

func TestEnsureKeepsACertificateWhileItFits(t *testing.T) {
	request := Request{Name: "server", Groups: []string{"longer", "b"}, Hosts: []string{"a", "::1"}, Server: true}
	for _, test := range []struct {
		name   string
		damage string
		hosts  []string
		kept   bool
	}{
		{name: "nothing changed", hosts: request.Hosts, kept: true},
		{name: "other hosts", hosts: []string{"b", "::1"}},
		{name: "damaged key", damage: "leaf.key", hosts: request.Hosts},
		{name: "damaged authority", damage: "ca.crt", hosts: request.Hosts},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			ensure := func(request Request) Pair {
				return must(must(EnsureCA(filepath.Join(dir, "ca"), "test")).Ensure(filepath.Join(dir, "leaf"), request))
			}
			first := ensure(request)
			if test.damage != "" {
				if err := os.Truncate(filepath.Join(dir, test.damage), 40); err != nil {
					t.Fatal(err)
				}
			}
			changed := request
			changed.Hosts = test.hosts
			if kept := bytes.Equal(first.Cert, ensure(changed).Cert); kept != test.kept {
				t.Errorf("kept = %v, want %v", kept, test.kept)
			}
			if mode := must(os.Stat(filepath.Join(dir, "leaf.key"))).Mode().Perm(); mode != 0o600 {
				t.Errorf("the key has mode %o", mode)
			}
		})
	}
}
