// Command enter runs a program under a root that is the machine's with some paths replaced.
// It is started in a user and mount namespace of its own:
//
//	enter STAGE TREE PATH... -- [PROGRAM ARG...]
//
// Nobody but root may create /var/run/secrets, so each directory on the way to a PATH is rebuilt
// in memory from its real entries.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

const (
	// realRoot is where the machine's own root stays in reach.
	realRoot = "/.host"
	// A directory with more entries than this is rebuilt from links, which are quicker to make than mounts.
	crowded = 256
)

// Capabilities and the parent-death signal belong to a thread, so exec must come from the first one.
func init() { runtime.LockOSThread() }

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "supplying the pod's paths:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	dashes := slices.Index(args, "--")
	if dashes < 2 {
		return errors.New("usage: enter STAGE TREE PATH... -- [PROGRAM ARG...]")
	}
	root := newRoot{stage: args[0], sources: map[string]string{}}
	for _, path := range args[2:dashes] {
		root.sources[resolve(path)] = filepath.Join(args[1], path)
	}
	if err := root.enter(); err != nil {
		return err
	}
	program := args[dashes+1:]
	if len(program) == 0 {
		return nil
	}
	const prCapAmbient, clearAll = 47, 4 // linux/prctl.h
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, prCapAmbient, clearAll, 0, 0, 0, 0); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	return os.NewSyscallError("exec", syscall.Exec(program[0], program, os.Environ()))
}

// resolve follows the links in the part of path that exists: /var/run is usually /run.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

type newRoot struct {
	stage string
	// sources maps each replaced path to the real file or directory that appears there.
	sources map[string]string
}

func (r newRoot) enter() error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := syscall.Mount("tmpfs", r.stage, "tmpfs", 0, "mode=755"); err != nil {
		return os.NewSyscallError("mount", err)
	}
	// The stage is inside what is mounted on it, and must not be copied along.
	if err := syscall.Mount("", r.stage, "", syscall.MS_UNBINDABLE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	if err := errors.Join(r.bind("/", realRoot), r.rebuild("/")); err != nil {
		return err
	}
	if err := syscall.Chroot(r.stage); err != nil {
		return os.NewSyscallError("chroot", err)
	}
	return os.Chdir(dir)
}

// rebuild fills dir, which is on the way to a replaced path.
func (r newRoot) rebuild(dir string) error {
	prefix := strings.TrimSuffix(dir, "/") + "/"
	done := map[string]bool{realRoot: true}
	for target := range r.sources {
		rest, inside := strings.CutPrefix(target, prefix)
		name, _, _ := strings.Cut(rest, "/")
		if path := prefix + name; inside && !done[path] {
			done[path] = true
			if err := r.replace(path); err != nil {
				return err
			}
		}
	}
	// A directory that is missing or closed to this user has nothing to keep.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := prefix + entry.Name(); !done[path] {
			if err := r.keep(path, entry.Type(), len(entries) <= crowded); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r newRoot) replace(path string) error {
	source, replaced := r.sources[path]
	if !replaced {
		if err := os.Mkdir(r.stage+path, 0o755); err != nil {
			return err
		}
		return r.rebuild(path)
	}
	if info, err := os.Stat(source); err == nil && info.IsDir() {
		return r.bind(source, path)
	}
	// A link, unlike a mount, follows a file that is replaced.
	return os.Symlink(realRoot+source, r.stage+path)
}

func (r newRoot) keep(path string, kind fs.FileMode, mount bool) error {
	if kind&fs.ModeSymlink != 0 {
		if target, err := os.Readlink(path); err == nil {
			return os.Symlink(target, r.stage+path)
		}
	}
	if kind.IsDir() && mount && r.bind(path, path) == nil {
		return nil
	}
	return os.Symlink(realRoot+path, r.stage+path)
}

func (r newRoot) bind(source, path string) error {
	if err := os.Mkdir(r.stage+path, 0o755); err != nil {
		return err
	}
	if err := syscall.Mount(source, r.stage+path, "", syscall.MS_BIND|syscall.MS_REC, ""); err != nil {
		return errors.Join(&os.PathError{Op: "mount", Path: source, Err: err}, os.Remove(r.stage+path))
	}
	return nil
}
