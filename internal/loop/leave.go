package loop

import (
	"context"
	"time"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// optimiseLimit is ample for a link, and spares someone who is leaving the compile of every dependency.
const optimiseLimit = time.Minute

// leave deploys the last code that compiled as Up would, so that the cluster never falls back to older code.
func (s *Session) leave(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	s.UI.Infof("Leaving the newest code running. `ctrldev down` removes everything.")
	s.debugger.close()
	s.Fleet.Close()

	unattended := s.Loop.Fleet(manager.Up, false)
	defer unattended.Close()
	binaries, err := s.lastBinaries(ctx, unattended)
	if err != nil {
		return err
	}
	if err := unattended.prepareRunners(ctx, binaries); err != nil {
		return err
	}
	release, _, err := unattended.install(ctx, Release{Binaries: binaries}, s.release.Sources)
	if err != nil {
		return err
	}
	return unattended.start(ctx, release)
}

// lastBinaries returns those to leave running. The debugger's are slow, so they stay only for want of others.
func (s *Session) lastBinaries(ctx context.Context, unattended *Fleet) (binaries []build.Binary, err error) {
	if s.debugger != nil {
		ctx, cancel := context.WithTimeout(ctx, optimiseLimit)
		defer cancel()
		step := s.UI.Step("Compiling %s with optimisation", s.titleOfAll())
		optimised, err := unattended.compile(ctx, nil, nil)
		if step.Close(); err == nil {
			return optimised, nil
		}
		why := "the code does not compile now"
		if ctx.Err() != nil {
			why = "an optimised one takes long to compile"
		}
		s.UI.Notef("The unoptimised manager stays until the next `ctrldev up`, because %s.", why)
	}
	for _, running := range s.release.Binaries {
		// A reload may have compiled a newer binary and then failed.
		latest, err := build.Identify(running.Path)
		if err != nil {
			return nil, err
		}
		binaries = append(binaries, latest)
	}
	return binaries, nil
}
