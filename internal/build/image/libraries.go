package image

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

var listedLibrary = regexp.MustCompile(`=> (/.*) \(0x`)

// librariesOf returns the host's files that a program needs to start, each at its own path. A static program needs none.
func librariesOf(ctx context.Context, program string) ([]File, error) {
	loader, err := loaderOf(program)
	if err != nil || loader == "" {
		return nil, err
	}
	// In the image no variable will lead to a library.
	cmd := proc.Command(ctx, loader, "--list", program)
	cmd.Env = []string{}
	listed, err := proc.Output(cmd)
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("finding the manager's C libraries: %w", err), "set CGO_ENABLED=0, or pass --run host")
	}
	// The loader's index knows the unusual directories, and before glibc 2.34 users are looked up by a library that is not listed.
	needed, optional := []string{loader}, []string{"/etc/ld.so.cache"}
	for _, match := range listedLibrary.FindAllStringSubmatch(string(listed), -1) {
		needed, optional = append(needed, match[1]), append(optional, filepath.Join(filepath.Dir(match[1]), "libnss_files.so.2"))
	}
	var files []File
	for i, path := range slices.Concat(needed, optional) {
		if file, err := Executable(filepath.Clean(path), path); err == nil {
			files = append(files, file)
		} else if i < len(needed) {
			return nil, err
		}
	}
	return files, nil
}

func loaderOf(program string) (string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			path, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(path), "\x00"), err
		}
	}
	return "", nil
}
