package testrun

import (
	"context"
	"errors"

	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Stop removes what a project's tests keep running: its warm control planes, and the files and the --e2e cluster of a run that was killed.
func Stop(ctx context.Context, p *state.Files, ui *term.UI) error {
	sweepWorkDir()
	return errors.Join(stopPool(ctx, pool.For(p), ui), sweepThrowaway(ctx, p.Aside(throwaway), ui))
}

// StopAll is Stop for every project.
func StopAll(ctx context.Context, home state.Home, ui *term.UI) error {
	sweepWorkDir()
	var failures []error
	for _, pool := range pool.All(home) {
		failures = append(failures, stopPool(ctx, pool, ui))
	}
	for _, files := range home.Asides(throwaway) {
		failures = append(failures, sweepThrowaway(ctx, files, ui))
	}
	return errors.Join(failures...)
}

func stopPool(ctx context.Context, pool *pool.Pool, ui *term.UI) error {
	wasRunning, err := pool.Stop(ctx)
	if wasRunning && err == nil {
		ui.Successf("Stopped the warm control planes")
	}
	return err
}

func sweepThrowaway(ctx context.Context, files *state.Files, ui *term.UI) error {
	if !isDir(files.Dir) {
		return nil
	}
	unlock, err := files.Lock(ctx, "down")
	if err != nil {
		return err
	}
	defer unlock()
	return deleteThrowaway(ctx, files, ui)
}
