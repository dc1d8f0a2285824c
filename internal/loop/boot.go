package loop

import (
	"cmp"
	"context"
	"time"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
)

// bootGrace is enough to find that a cluster runs already.
const bootGrace = time.Second

// whileBooting runs work beside the cluster's boot. A failed boot cancels the work, but failed work lets
// the boot finish: the mistake is soon mended, and the next run would have to start the cluster afresh.
func (s *stack) whileBooting(ctx context.Context, work func(context.Context) error) error {
	workCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	booted := make(chan error, 1)
	go func() {
		err := s.boot(ctx)
		if booted <- err; err != nil {
			cancel()
		}
	}()

	err := work(workCtx)
	if err == nil && s.had.Cluster == "" && s.runner != nil {
		// The rest of the boot is mostly waiting.
		keys := deploy.StartKeys(s.rendered.Objects)
		if err = <-booted; err == nil {
			s.deployer.SpareKeys = keys
		}
		return err
	}
	if err == nil || workCtx.Err() != nil {
		return cmp.Or(<-booted, err)
	}
	var bootErr error
	select {
	case bootErr = <-booted:
		if bootErr == nil {
			return err
		}
		s.UI.Error(err)
	case <-time.After(bootGrace):
		s.UI.Error(err)
		s.UI.Infof("The cluster goes on starting, so that the next run finds it ready. Ctrl-C abandons it.")
		bootErr = <-booted
	}
	return cmp.Or(bootErr, error(failure.Status(failure.ExitCode(err))))
}

func (s *stack) boot(ctx context.Context) error {
	if err := s.cluster.Ensure(ctx); err != nil {
		return err
	}
	if err := s.ensureStandIns(ctx, s.cluster); err != nil {
		return err
	}
	client, err := kube.Connect(s.Files.Kubeconfig())
	if err != nil {
		return err
	}
	s.deployer = deploy.New(client, s.Files, s.UI)
	if len(s.Config.Images) == 0 {
		return nil
	}
	return s.cluster.LoadImages(ctx, s.Config.Images...)
}
