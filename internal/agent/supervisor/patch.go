package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/ctrldev/ctrldev/internal/agent/delta"
)

var errOtherBase = errors.New("no binary here is the delta's base")

// patch installs the binary that the request's delta makes of one that is here. The query has the SHA-256 of both.
func patch(r *http.Request, binary, seed string) error {
	is := func(which string, content []byte) bool {
		return fmt.Sprintf("%x", sha256.Sum256(content)) == r.URL.Query().Get(which)
	}
	for _, path := range []string{os.DevNull, binary, seed} {
		base, err := os.ReadFile(path)
		if err != nil || !is("base", base) {
			continue
		}
		target, err := delta.Apply(base, r.Body)
		if err == nil && !is("target", target) {
			err = delta.ErrDamaged
		}
		if err != nil {
			return err
		}
		return install(bytes.NewReader(target), binary)
	}
	_, _ = io.Copy(io.Discard, r.Body) // or the client may not get to read the answer
	return errOtherBase
}
