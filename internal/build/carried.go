package build

import (
	"archive/zip"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ctrldev/ctrldev/internal/state"
)

// CarriedFile is the path of carried from the module's root.
const CarriedFile = "internal/build/carried.zip"

// carried has programs under the names that they have in ProgramsDir. It is empty except in a release, whose user may have no Go.
//
//go:embed carried.zip
var carried string

// ProgramsDir holds those that are built from ctrldev's embedded source.
func ProgramsDir(home state.Home) string { return filepath.Join(home.Cache, "programs") }

// unpackCarried puts a program at target, if that lacks it and this ctrldev carries it.
func unpackCarried(home state.Home, target string) error {
	if _, err := os.Stat(target); err == nil || carried == "" {
		return nil
	}
	programs, err := zip.NewReader(strings.NewReader(carried), int64(len(carried)))
	if err != nil {
		return err
	}
	program, err := fs.ReadFile(programs, strings.TrimPrefix(target, ProgramsDir(home)+"/"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return state.WriteFile(target, program, 0o755)
}
