package testrun

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/testpool"
)

// Stop removes what a project's tests keep running: its warm control planes, and the cluster of an --e2e run
// that was killed. It reports whether there was anything.
func Stop(ctx context.Context, p *state.Project, ui *term.UI) (found bool, err error) {
	pool, poolErr := testpool.For(p).Stop(ctx)
	cluster, clusterErr := sweepThrowaway(ctx, throwaway(p), ui)
	return pool || cluster, errors.Join(poolErr, clusterErr)
}

// StopAll is Stop for every project.
func StopAll(ctx context.Context, home state.Home, ui *term.UI) (found bool, err error) {
	pools, err := testpool.StopAll(ctx, home)
	found = pools > 0
	entries, _ := os.ReadDir(throwawaysDir(home))
	for _, entry := range entries {
		if entry.IsDir() {
			files := &state.Project{Home: home, Name: entry.Name(), Dir: filepath.Join(throwawaysDir(home), entry.Name())}
			cluster, clusterErr := sweepThrowaway(ctx, files, ui)
			found, err = found || cluster, errors.Join(err, clusterErr)
		}
	}
	return found, err
}

func sweepThrowaway(ctx context.Context, files *state.Project, ui *term.UI) (found bool, err error) {
	if !isDir(files.Dir) {
		return false, nil
	}
	unlock, err := files.Lock(ctx, "down")
	if err != nil {
		return false, err
	}
	defer unlock()
	return true, deleteThrowaway(ctx, files, ui)
}
