package proc

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// strayGrace is how long a daemon that was searched for has to end its children.
const strayGrace = 3 * time.Second

// Find returns the processes that were started as program, which is a path private to the caller.
// It reaches those that ctrldev did not start itself, such as a debugger's child.
func Find(program string) []ID {
	return FindFunc(func(args []string) bool { return args[0] == program })
}

// FindFunc returns the user's processes whose arguments, of which there is at least one, match.
func FindFunc(match func(args []string) bool) []ID {
	var found []ID
	for pid, args := range commandLines {
		if match(args) {
			if id, err := Identify(pid); err == nil {
				found = append(found, id)
			}
		}
	}
	return found
}

// daemons yields each `ctrldev internal ... DIR` that has a session of its own, with its DIR, if that is ours.
func daemons(ours func(dir string) bool) iter.Seq2[ID, string] {
	return func(yield func(ID, string) bool) {
		for pid, args := range commandLines {
			dir := args[len(args)-1]
			if len(args) < 4 || args[1] != "internal" || !ours(dir) {
				continue
			}
			session, _ := unix.Getsid(pid)
			if id, err := Identify(pid); err == nil && session == pid && !yield(id, dir) {
				return
			}
		}
	}
}

// StopDaemons ends the daemons that work on dir, recorded or not.
func StopDaemons(ctx context.Context, dir string) (err error) {
	for id := range daemons(func(its string) bool { return its == dir }) {
		err = errors.Join(err, id.Stop(ctx, strayGrace))
	}
	return err
}

// Strays returns the daemons whose record was lost, or never written because their command was killed.
// Each is recorded below the directory that it works on, by which ours chooses.
func Strays(ours func(dir string) bool) []ID {
	var found []ID
	for id, dir := range daemons(ours) {
		if !recordedBelow(dir, id) {
			found = append(found, id)
		}
	}
	return found
}

func recordedBelow(dir string, id ID) bool {
	for _, pattern := range []string{"*.pid", "*/*.pid", "*/*/*.pid"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			if recorded, _ := Daemon(filepath.Join(dir, strings.TrimSuffix(name, ".pid"))).Running(); recorded == id {
				return true
			}
		}
	}
	return false
}

// StopStrays ends what Strays finds.
func StopStrays(ctx context.Context, ours func(dir string) bool) (err error) {
	for _, stray := range Strays(ours) {
		err = errors.Join(err, stray.Stop(ctx, strayGrace))
	}
	return err
}
