// Package logfile keeps the end of a program's output in files that another process can follow.
package logfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// latency is how long Copy may take to notice new output.
const latency = 25 * time.Millisecond

func earlier(path string) string { return path + ".1" }

// Writer writes to a file, and moves it aside when it is full. It is safe for concurrent use.
type Writer struct {
	path  string
	limit int

	mu   sync.Mutex
	file *os.File
	size int
}

// Create starts the log at path afresh. It takes about twice limit bytes at most.
func Create(path string, limit int) (*Writer, error) {
	if err := os.Remove(earlier(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	w := &Writer{path: path, limit: limit}
	return w, w.open()
}

// open makes a new file and never truncates, so that a follower can finish the old one.
func (w *Writer) open() (err error) {
	if err := os.Remove(w.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	w.size = 0
	w.file, err = os.OpenFile(w.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return err
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.size > 0 && w.size+len(p) > w.limit {
		if err := errors.Join(w.file.Close(), os.Rename(w.path, earlier(w.path)), w.open()); err != nil {
			return 0, err
		}
	}
	w.size += len(p)
	return w.file.Write(p)
}

// Close closes the file, which stays.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.file.Close()
}

// Copy writes out the log at path, which need not exist yet.
// With follow it carries on, into the logs that replace this one, until ctx ends.
func Copy(ctx context.Context, to io.Writer, path string, follow bool) error {
	return CopyRotated(ctx, to, []string{earlier(path)}, path, follow)
}

// CopyRotated is Copy for a log that another program rotates. Its earlier parts, which need not exist, come first.
func CopyRotated(ctx context.Context, to io.Writer, earlier []string, path string, follow bool) error {
	for _, part := range earlier {
		if err := copyFile(ctx, to, part, false); err != nil {
			return err
		}
	}
	for {
		if err := copyFile(ctx, to, path, follow); err != nil || !follow || proc.Sleep(ctx, latency) != nil {
			return err
		}
	}
}

// copyFile copies one file; with follow, until another takes its place.
func copyFile(ctx context.Context, to io.Writer, path string, follow bool) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	opened, err := file.Stat()
	if err != nil {
		return err
	}
	buffer := make([]byte, 32<<10)
	for {
		// Look first and read after, so that the last lines of a replaced file are not lost.
		current, err := os.Stat(path)
		replaced := err != nil || !os.SameFile(opened, current)
		// Hiding the file's WriteTo makes every pass use the one buffer.
		if _, err := io.CopyBuffer(to, struct{ io.Reader }{file}, buffer); err != nil {
			return err
		}
		if replaced || !follow || proc.Sleep(ctx, latency) != nil {
			return nil
		}
	}
}
