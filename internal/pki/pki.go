// Package pki is a small certificate authority for development clusters and webhooks.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"time"

	"k8s.io/client-go/util/keyutil"
)

const (
	// Apple's verifier refuses serving certificates that last more than 825 days.
	leafLifetime = 800 * 24 * time.Hour
	caLifetime   = 10 * 365 * 24 * time.Hour
	// The clock of a virtual machine lags after its host has slept.
	clockSkew   = 7 * 24 * time.Hour
	renewBefore = 30 * 24 * time.Hour
)

// Pair is a certificate and its private key, both as PEM.
type Pair struct {
	Cert, Key []byte
}

// Request describes a certificate.
type Request struct {
	// Name is the common name, which Kubernetes takes as a client's user name.
	Name string
	// Groups are the organizations, which Kubernetes takes as a client's groups.
	Groups []string
	// Hosts are DNS names and IP addresses.
	Hosts []string
	// Server and Client say which ends of a TLS connection may present the certificate.
	Server, Client bool
	// CA lets the certificate sign others.
	CA bool
}

// CA signs certificates.
type CA struct {
	Pair
	cert *x509.Certificate
	key  crypto.Signer
}

// NewCA returns a self-signed authority.
func NewCA(name string) (*CA, error) {
	pair, err := sign(Request{Name: name, CA: true}, nil)
	if err != nil {
		return nil, err
	}
	return ParseCA(pair)
}

// ParseCA returns the authority that pair holds.
func ParseCA(pair Pair) (*CA, error) {
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}
	key, ok := parsed.PrivateKey.(crypto.Signer)
	if !ok || !parsed.Leaf.IsCA {
		return nil, fmt.Errorf("the certificate of %q cannot sign others", parsed.Leaf.Subject.CommonName)
	}
	return &CA{Pair: pair, cert: parsed.Leaf, key: key}, nil
}

// Issue returns a new certificate with a new key.
func (ca *CA) Issue(request Request) (Pair, error) { return sign(request, ca) }

// Issued reports whether pair is what Issue returns for request, and is not about to expire.
func (ca *CA) Issued(pair Pair, request Request) bool {
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return false
	}
	have, want := parsed.Leaf, request.template()
	return have.CheckSignatureFrom(ca.cert) == nil &&
		time.Until(have.NotAfter) > renewBefore &&
		have.IsCA == want.IsCA &&
		have.Subject.CommonName == want.Subject.CommonName &&
		slices.Equal(slices.Sorted(slices.Values(have.Subject.Organization)), slices.Sorted(slices.Values(request.Groups))) &&
		slices.Equal(have.DNSNames, want.DNSNames) &&
		slices.EqualFunc(have.IPAddresses, want.IPAddresses, net.IP.Equal) &&
		slices.Equal(have.ExtKeyUsage, want.ExtKeyUsage)
}

// sign makes the certificate its own issuer if issuer is nil.
func sign(request Request, issuer *CA) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	template := request.template()
	if issuer == nil {
		issuer = &CA{cert: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return Pair{}, fmt.Errorf("signing a certificate for %q: %w", request.Name, err)
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), Key: keyPEM}, err
}

func (r Request) template() *x509.Certificate {
	now := time.Now()
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: r.Name, Organization: r.Groups},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(leafLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
	if r.CA {
		template.IsCA = true
		template.NotAfter = now.Add(caLifetime)
		template.KeyUsage |= x509.KeyUsageCertSign
	}
	if r.Server {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if r.Client {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	for _, host := range r.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}
