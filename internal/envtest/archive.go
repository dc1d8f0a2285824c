package envtest

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"net/url"
	"os"

	"sigs.k8s.io/controller-runtime/tools/setup-envtest/store"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// archive is a compressed tar file of programs, with its published checksum.
type archive struct {
	address  *url.URL
	hash     hash.Hash
	checksum string
}

// unpack downloads and verifies an archive, and only then unpacks it below work. It must hold the programs.
func (s *Store) unpack(ctx context.Context, from archive, step *term.Step, work string, programs ...Program) (Assets, error) {
	if err := state.MkdirAll(work); err != nil {
		return Assets{}, err
	}
	path := work + ".tar.gz"
	if err := s.getFile(ctx, from.address, step, from.hash, from.checksum, path); err != nil {
		return Assets{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Assets{}, err
	}
	item := store.Item{Platform: hostPlatform()}
	if err := errors.Join(store.NewAt(work).Add(quiet(ctx), item, file), file.Close()); err != nil {
		return Assets{}, fmt.Errorf("%s: %w", from.address.Redacted(), err)
	}
	unpacked := root(work).assets(item.Version)
	if missing := unpacked.Missing(programs...); len(missing) > 0 {
		return Assets{}, fmt.Errorf("%s holds no %s", from.address.Redacted(), names(missing))
	}
	return unpacked, nil
}
