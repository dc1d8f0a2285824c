package main

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// within becomes a command that starts in dir, which then holds the files of an archive and no others.
func within(archive, dir string, command []string) error {
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	if err := unpack(archive, dir); err != nil {
		return err
	}
	if err := errors.Join(os.Chdir(dir), os.Setenv("PWD", dir)); err != nil {
		return err
	}
	return syscall.Exec(program, command, os.Environ())
}

func unpack(archive, dir string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for members := tar.NewReader(file); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if !filepath.IsLocal(header.Name) {
			return fmt.Errorf("%s would lie outside %s", header.Name, dir)
		}
		target := filepath.Join(dir, header.Name)
		content, err := io.ReadAll(members)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o755)); err != nil {
			return err
		}
		if err := os.WriteFile(target, content, header.FileInfo().Mode().Perm()); err != nil {
			return err
		}
	}
}
