package pki

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/ctrldev/ctrldev/internal/state"
)

// Load reads base.crt and base.key.
func Load(base string) (Pair, error) {
	cert, err := os.ReadFile(base + ".crt")
	if err != nil {
		return Pair{}, err
	}
	key, err := os.ReadFile(base + ".key")
	return Pair{Cert: cert, Key: key}, err
}

// Save writes base.crt and base.key, for the user's eyes only.
func (p Pair) Save(base string) error {
	if err := state.WriteFile(base+".key", p.Key, 0o600); err != nil {
		return err
	}
	return state.WriteFile(base+".crt", p.Cert, 0o600)
}

// EnsureCA returns the authority saved at base. It replaces one that is missing, damaged or about to expire.
func EnsureCA(base, name string) (*CA, error) {
	pair, err := Load(base)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if ca, err := ParseCA(pair); err == nil && time.Until(ca.cert.NotAfter) > renewBefore {
		return ca, nil
	}
	ca, err := NewCA(name)
	if err != nil {
		return nil, err
	}
	return ca, ca.Save(base)
}

// Ensure returns the certificate saved at base, first replacing it unless ca issued it for request.
func (ca *CA) Ensure(base string, request Request) (Pair, error) {
	pair, err := Load(base)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Pair{}, err
	}
	if ca.Issued(pair, request) {
		return pair, nil
	}
	if pair, err = ca.Issue(request); err != nil {
		return Pair{}, err
	}
	return pair, pair.Save(base)
}
