package issuing

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"

	"k8s.io/client-go/util/keyutil"
)

const (
	algorithmRSA     = "RSA"
	algorithmECDSA   = "ECDSA"
	algorithmEd25519 = "Ed25519"
	encodingPKCS1    = "PKCS1"
	encodingPKCS8    = "PKCS8"
)

func curves() map[int]elliptic.Curve {
	return map[int]elliptic.Curve{256: elliptic.P256(), 384: elliptic.P384(), 521: elliptic.P521()}
}

// defaulted returns the algorithm, size and encoding in full, or says which of them cert-manager would refuse.
func (k PrivateKey) defaulted() (PrivateKey, error) {
	full := PrivateKey{Algorithm: cmp.Or(k.Algorithm, algorithmRSA), Encoding: cmp.Or(strings.ToUpper(k.Encoding), encodingPKCS1)}
	if full.Encoding != encodingPKCS1 && full.Encoding != encodingPKCS8 {
		return full, fmt.Errorf("spec.privateKey.encoding is %q; it must be PKCS1 or PKCS8", k.Encoding)
	}
	switch strings.ToUpper(full.Algorithm) {
	case algorithmRSA:
		if full.Algorithm, full.Size = algorithmRSA, cmp.Or(k.Size, 2048); full.Size < 2048 || full.Size > 8192 {
			return full, fmt.Errorf("spec.privateKey.size is %d; for RSA it must be from 2048 to 8192", k.Size)
		}
	case algorithmECDSA:
		if full.Algorithm, full.Size = algorithmECDSA, cmp.Or(k.Size, 256); curves()[full.Size] == nil {
			return full, fmt.Errorf("spec.privateKey.size is %d; for ECDSA it must be 256, 384 or 521", k.Size)
		}
	case strings.ToUpper(algorithmEd25519):
		full.Algorithm, full.Encoding = algorithmEd25519, encodingPKCS8
	default:
		return full, fmt.Errorf("spec.privateKey.algorithm is %q; it must be RSA, ECDSA or Ed25519", k.Algorithm)
	}
	return full, nil
}

func (k PrivateKey) generate() (crypto.Signer, error) {
	switch k.Algorithm {
	case algorithmRSA:
		return rsa.GenerateKey(rand.Reader, k.Size)
	case algorithmECDSA:
		return ecdsa.GenerateKey(curves()[k.Size], rand.Reader)
	default:
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	}
}

// Spares are keys that are made ahead of time, because an RSA key takes a tenth of a second or more. Each is used once.
type Spares map[PrivateKey][]chan crypto.Signer

// Add starts making a key of that description.
func (s Spares) Add(stated PrivateKey) {
	k, err := stated.defaulted()
	if err != nil {
		return
	}
	made := make(chan crypto.Signer, 1)
	s[k] = append(s[k], made)
	go func() {
		defer close(made)
		if key, err := k.generate(); err == nil {
			made <- key
		}
	}()
}

// take makes the key if there is no spare.
func (s Spares) take(k PrivateKey) (crypto.Signer, error) {
	for _, made := range s[k] {
		if key := <-made; key != nil {
			return key, nil
		}
	}
	return k.generate()
}

func (k PrivateKey) encode(key crypto.Signer) ([]byte, error) {
	if k.Encoding == encodingPKCS1 {
		return keyutil.MarshalPrivateKeyToPEM(key)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: der}), err
}

// parseKey returns a key and its description, or nil.
func parseKey(text []byte) (crypto.Signer, PrivateKey) {
	found := PrivateKey{Encoding: encodingPKCS1}
	if block, _ := pem.Decode(text); block != nil && block.Type == keyutil.PrivateKeyBlockType {
		found.Encoding = encodingPKCS8
	}
	parsed, _ := keyutil.ParsePrivateKeyPEM(text)
	switch key := parsed.(type) {
	case *rsa.PrivateKey:
		found.Algorithm, found.Size = algorithmRSA, key.N.BitLen()
	case *ecdsa.PrivateKey:
		found.Algorithm, found.Size = algorithmECDSA, key.Params().BitSize
	case ed25519.PrivateKey:
		found.Algorithm = algorithmEd25519
	}
	key, _ := parsed.(crypto.Signer)
	return key, found
}

func (k PrivateKey) sameType(other PrivateKey) bool {
	return k.Algorithm == other.Algorithm && k.Size == other.Size
}
