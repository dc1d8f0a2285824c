package proc

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
)

// Edition changes when ctrldev is replaced by another build, so that no background process of the old one is talked to.
// It hashes the head of the executable, where the linker puts the build ID; `make` touches the file without changing it.
func Edition() string {
	self, _ := os.Executable()
	file, err := os.Open(self)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, _ = io.CopyN(hash, file, 32<<10)
	return self + " " + hex.EncodeToString(hash.Sum(nil)[:8])
}
