package testrun

import (
	"context"
	"errors"

	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Stop removes what tests keep running: the pools' warm control planes, and the files of a run that was killed.
func Stop(ctx context.Context, ui *term.UI, pools ...*pool.Pool) (err error) {
	sweepWorkDir()
	for _, planes := range pools {
		wasRunning, stopErr := planes.Stop(ctx)
		if err = errors.Join(err, stopErr); wasRunning && stopErr == nil {
			ui.Successf("Stopped the warm control planes")
		}
	}
	return err
}
