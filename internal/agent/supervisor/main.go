// Command supervisor runs in the manager's pod, where there may be no shell, no tar and no root.
// ctrldev embeds this source and builds it for the node, so it imports only the standard library.
//
//	supervisor copy FROM TO                                  copy a directory, as an init container
//	supervisor run ADDRESS LOCK BINARY SEED COMMAND...       run COMMAND, and replace BINARY, which starts as SEED, when told to
//	supervisor within ARCHIVE DIR COMMAND...                 unpack ARCHIVE into DIR, and become COMMAND there
//	supervisor tap ADDRESS LOCK PROXY DIR NAMESPACE          pass the requests to PROXY on to the API server, and tell of them
//	supervisor tunnel ADDRESS LOCK                           pass the calls to the pod on to a manager on the host
//	supervisor share ADDRESS LOCK DIR                        hand out the counters of coverage in DIR
//
// ADDRESS answers only those who hold the key whose SHA-256 is LOCK.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	err := errors.New("usage: supervisor copy|run|within|tap|tunnel|share ARG [ARG...]")
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "copy":
		err = copyTree(args[1], args[2])
	case len(args) > 5 && args[0] == "run":
		err = run(ctx, door{args[1], args[2]}, args[3], args[4], args[5:])
	case len(args) > 3 && args[0] == "within":
		err = within(args[1], args[2], args[3:])
	case len(args) == 6 && args[0] == "tap":
		err = runTap(ctx, door{args[1], args[2]}, args[3], args[4], args[5])
	case len(args) == 4 && args[0] == "share":
		err = runShare(ctx, door{args[1], args[2]}, args[3])
	case len(args) == 3 && args[0] == "tunnel":
		err = door{args[1], args[2]}.serve(ctx, new(tunnel).handler())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ctrldev supervisor:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, d door, binary, seed string, command []string) error {
	child := newChild(binary, command)
	defer child.stop()
	// The binary's volume outlives the container, so a restarted container has the newest code.
	if _, err := os.Stat(binary); err == nil {
		if err := child.start(); err != nil {
			fmt.Fprintln(os.Stderr, "ctrldev supervisor:", err)
		}
	}
	return d.serve(ctx, handler(child, seed))
}

func copyTree(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(to, name), 0o755)
		}
		source, err := os.Open(filepath.Join(from, name))
		if err != nil {
			return err
		}
		return errors.Join(install(source, filepath.Join(to, name)), source.Close())
	})
}

// install replaces an executable in one step, even while it runs.
func install(content io.Reader, path string) error {
	staged, err := os.CreateTemp(filepath.Dir(path), ".staged")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(staged.Name()) }()
	_, err = io.Copy(staged, content)
	if err := errors.Join(err, staged.Chmod(0o755), staged.Close()); err != nil {
		return err
	}
	return os.Rename(staged.Name(), path)
}
