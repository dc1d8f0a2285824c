package testrun

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTheWorkDirGoesWithItsLastUser(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "work")
	user := dirLock(dir)
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, "go-build1"), 0o700), user.RLock()); err != nil {
		t.Fatal(err)
	}
	if removeUnused(dir); !isDir(dir) {
		t.Fatal("it was removed under a run")
	}
	if err := user.Unlock(); err != nil {
		t.Fatal(err)
	}
	if removeUnused(dir); isDir(dir) {
		t.Error("it is left")
	}
}
