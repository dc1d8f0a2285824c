package build

import (
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"encoding/hex"
	"io"
	"os"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build/divert"
)

// divertedSuffix ends the name of a binary that was linked with divert's overlay.
const divertedSuffix = "-host"

// Binary is a compiled manager.
type Binary struct {
	// Path is replaced by the next build, so a runner links or copies it.
	Path string
	// ID changes exactly when the code does.
	ID string
	// Diverted says that it heeds divert.Variable, and takes $HOSTNAME for the host's name.
	Diverted bool
}

// Identify returns the Binary that is now at path, and finishes one whose build was cancelled just after linking.
func Identify(path string) (Binary, error) {
	// A manager that cannot be diverted still runs, and its runner says what it lacks.
	diverted := strings.HasSuffix(path, divertedSuffix) && divert.Apply(path) == nil
	file, err := os.Open(path)
	if err != nil {
		return Binary{}, err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.CopyBuffer(hash, withoutBuildIDs(file), make([]byte, 1<<20))
	return Binary{Path: path, ID: hex.EncodeToString(hash.Sum(nil)[:8]), Diverted: diverted}, err
}

// withoutBuildIDs leaves out what tells a binary of the go command from one that a replay has made of the same code.
func withoutBuildIDs(file *os.File) io.Reader {
	var parts []io.Reader
	if program, err := elf.NewFile(file); err == nil {
		for _, section := range program.Sections {
			if section.Type != elf.SHT_NOTE && section.Type != elf.SHT_NOBITS {
				parts = append(parts, io.NewSectionReader(file, int64(section.Offset), int64(section.FileSize)))
			}
		}
	} else if program, err := macho.NewFile(file); err == nil {
		for _, section := range program.Sections {
			const buildIDSize = 103
			if section.Name == "__text" {
				parts = append(parts, io.NewSectionReader(section, buildIDSize, int64(section.Size)-buildIDSize))
			} else if section.Offset != 0 {
				parts = append(parts, section.Open())
			}
		}
	} else {
		return file
	}
	return io.MultiReader(parts...)
}
