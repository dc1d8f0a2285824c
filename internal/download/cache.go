package download

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ctrldev/ctrldev/internal/state"
)

// cacheDir is under ctrldev's cache. Its last part is the version of the layout.
const cacheDir = "downloads/v1"

// Cached decodes what is kept under one of the keys, or else what fetch returns, which is then kept under the first.
// What does not decode is never kept, so an error page or a damaged file cannot stick.
func Cached[T any](keys []string, fetch func() ([]byte, error), decode func([]byte) (T, error)) (result T, err error) {
	home, err := state.FindHome()
	if err != nil {
		return result, err
	}
	path := func(key string) string {
		return filepath.Join(home.Cache, cacheDir, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	}
	for _, key := range keys {
		if data, err := os.ReadFile(path(key)); err == nil {
			if result, err := decode(data); err == nil {
				return result, nil
			}
		}
	}
	data, err := fetch()
	if err != nil {
		return result, err
	}
	if result, err = decode(data); err != nil {
		return result, err
	}
	return result, state.WriteFile(path(keys[0]), data, 0o600)
}

// Once is Get through the cache.
func Once[T any](ctx context.Context, address Address, limit int64, decode func([]byte) (T, error)) (T, error) {
	keys := []string{address.url.String()}
	if address.checksum != "" {
		// What was fetched before it had a checksum will do, if it has that one.
		keys = []string{keys[0] + "#" + address.checksum, keys[0]}
	}
	return Cached(keys, func() ([]byte, error) { return address.Get(ctx, limit) }, func(data []byte) (result T, err error) {
		if err := address.verify(data); err != nil {
			return result, err
		}
		return decode(data)
	})
}
