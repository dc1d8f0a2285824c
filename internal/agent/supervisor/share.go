package main

import (
	"archive/tar"
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

const shareInterval = 100 * time.Millisecond

// runShare sends the files of coverage below dir as a tar stream: all of them, and then each again when it changes.
func runShare(ctx context.Context, d door, dir string) error {
	// The manager's last counters are written while it stops.
	lingering, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastRequests, stop) })
	return d.serve(lingering, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		archive, sent := tar.NewWriter(w), map[string]time.Time{}
		for ; r.Context().Err() == nil; time.Sleep(shareInterval) {
			names, _ := fs.Glob(os.DirFS(dir), "*/cov*")
			for _, name := range names {
				info, err := os.Stat(filepath.Join(dir, name))
				if err != nil || info.ModTime().Equal(sent[name]) {
					continue
				}
				if content, err := os.ReadFile(filepath.Join(dir, name)); err == nil && archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}) == nil {
					_, _ = archive.Write(content) // a caller that has gone ends the loop
					sent[name] = info.ModTime()
				}
			}
			_, _ = archive.Flush(), http.NewResponseController(w).Flush()
		}
	}))
}
