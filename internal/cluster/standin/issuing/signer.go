package issuing

import (
	"bytes"
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/ctrldev/ctrldev/internal/pki"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Source says what signs: the certificate's own key, the CA in a Secret, or else the project's CA,
// which stands for ACME, Vault and the like.
type Source struct {
	SelfSigned bool   `json:"selfSigned,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Secret     string `json:"secret,omitempty"`
}

// Signer is a CA. A nil Signer lets each certificate sign itself.
type Signer struct {
	// chain leads from the CA towards its root.
	chain []*x509.Certificate
	key   crypto.Signer
}

// Signer returns the source's. secret returns nil for a Secret that does not exist, and stateDir is the project's.
func (s Source) Signer(ctx context.Context, stateDir string, secret func(namespace, name string) (*corev1.Secret, error)) (*Signer, error) {
	if s.SelfSigned {
		return nil, nil
	} else if s.Secret == "" {
		return projectSigner(ctx, filepath.Join(stateDir, "certificates", "ca"))
	}
	found, err := secret(s.Namespace, s.Secret)
	if err != nil {
		return nil, err
	} else if found == nil {
		return nil, fmt.Errorf("there is no Secret %s in the namespace %s", s.Secret, s.Namespace)
	}
	signer, err := newSigner(found.Data[corev1.TLSCertKey], found.Data[corev1.TLSPrivateKeyKey], found.Data[CAKey])
	if err != nil {
		return nil, fmt.Errorf("the Secret %s: %w", s.Secret, err)
	}
	return signer, nil
}

func projectSigner(ctx context.Context, base string) (*Signer, error) {
	// A command and the cluster's stand-in may both be the first to need it.
	unlock, err := state.Lock(ctx, base+".lock", nil)
	if err != nil {
		return nil, err
	}
	defer unlock()
	ca, err := pki.EnsureCA(base, "ctrldev webhooks")
	if err != nil {
		return nil, err
	}
	return newSigner(ca.Cert, ca.Key, nil)
}

func newSigner(chain, key, root []byte) (*Signer, error) {
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	private, ok := pair.PrivateKey.(crypto.Signer)
	if !ok || !pair.Leaf.IsCA {
		return nil, fmt.Errorf("the certificate of %q is not a CA, and cannot sign others", pair.Leaf.Subject.CommonName)
	}
	signer := &Signer{chain: []*x509.Certificate{pair.Leaf}, key: private}
	for _, next := range slices.Concat(parseAll(chain), parseAll(root)) {
		if last := signer.chain[len(signer.chain)-1]; !selfSigned(last) && last.CheckSignatureFrom(next) == nil {
			signer.chain = append(signer.chain, next)
		}
	}
	return signer, nil
}

// Signed reports whether the certificate in secret is from this CA, which must not be nil.
func (s *Signer) Signed(secret *corev1.Secret) bool {
	chain := parseAll(secret.Data[corev1.TLSCertKey])
	return len(chain) > 0 && chain[0].CheckSignatureFrom(s.chain[0]) == nil
}

func selfSigned(cert *x509.Certificate) bool {
	return bytes.Equal(cert.RawIssuer, cert.RawSubject) && cert.CheckSignatureFrom(cert) == nil
}

// parseAll returns nothing if any certificate is damaged.
func parseAll(text []byte) []*x509.Certificate {
	certs, err := certutil.ParseCertsPEM(text)
	if err != nil {
		return nil
	}
	return certs
}

func encodeAll(certs ...*x509.Certificate) (text []byte) {
	for _, cert := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: cert.Raw})...)
	}
	return text
}

// olderAuthorities is how many CAs a bundle keeps beside the current ones.
const olderAuthorities = 4

// Bundle returns a CA bundle with all of ca, which is had itself if that will do. Earlier CAs stay while they are
// valid, since a server goes on presenting its old certificate until the kubelet has brought the new one.
func Bundle(had, ca []byte, now time.Time) []byte {
	old, current := parseAll(had), parseAll(ca)
	if !slices.ContainsFunc(current, func(cert *x509.Certificate) bool { return !slices.ContainsFunc(old, cert.Equal) }) {
		return had
	}
	old = slices.DeleteFunc(old, func(cert *x509.Certificate) bool {
		return now.After(cert.NotAfter) || slices.ContainsFunc(current, cert.Equal)
	})
	return encodeAll(append(current, old[:min(len(old), olderAuthorities)]...)...)
}
