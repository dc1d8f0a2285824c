package loop

import (
	"context"
	"time"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/manager"
)

// optimiseLimit is ample for a link, and spares someone who is leaving the compile of every dependency.
const optimiseLimit = time.Minute

// leave deploys the last code that compiled as Up would, so that the cluster never falls back to older code.
func (s *session) leave(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	s.UI.Infof("Leaving the newest code running. `ctrldev down` removes everything.")
	s.debugger.close()
	s.runner.Close()

	s.opts = manager.Options{Mode: manager.Up}
	s.runner = s.Workspace.runner(s.choice.Run, s.cluster, s.project, s.opts)
	defer s.runner.Close()
	var err error
	if s.binary, err = s.lastBinary(ctx); err != nil {
		return err
	}
	if err := s.runner.Prepare(ctx, s.binary); err != nil {
		return err
	}
	// What is rendered may be what the cluster has just refused.
	s.rendered = s.installed
	if _, err := s.install(ctx); err != nil {
		return err
	}
	return s.start(ctx)
}

// lastBinary returns the binary to leave running. The debugger's is slow, so it stays only for want of another.
func (s *session) lastBinary(ctx context.Context) (build.Binary, error) {
	if s.debugger != nil {
		ctx, cancel := context.WithTimeout(ctx, optimiseLimit)
		defer cancel()
		step := s.UI.Step("Compiling the manager with optimisation")
		binary, err := s.compile(ctx)
		if step.Close(); err == nil {
			return binary, nil
		}
		why := "the code does not compile now"
		if ctx.Err() != nil {
			why = "an optimised one takes long to compile"
		}
		s.UI.Notef("The unoptimised manager stays until the next `ctrldev up`, because %s.", why)
	}
	// A reload may have compiled a newer binary and then failed.
	return build.Identify(s.binary.Path)
}
