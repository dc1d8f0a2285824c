package workspace

import (
	"context"
	"errors"

	"github.com/ctrldev/ctrldev/internal/cluster/existing"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/hook"
	"github.com/ctrldev/ctrldev/internal/runner/host"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/runner/pod"
	"github.com/ctrldev/ctrldev/internal/trace/recorder"
)

// Down removes the project's cluster, processes and files. It asks a cluster of its own nothing, so no finalizer holds it up.
func (w *Workspace) Down(ctx context.Context) error {
	unlock, err := w.Files.Lock(ctx, "down")
	if err != nil {
		return err
	}
	defer unlock()
	c, _, err := w.current()
	if err != nil {
		return err
	}
	if err := proc.StopStrays(ctx, w.Files.Owns); err != nil {
		return err
	}
	if w.finishCover(ctx); c != nil {
		if err := w.removeCluster(ctx, c); err != nil {
			return err
		}
	} else if w.Files.Root != "" {
		w.UI.Infof("%s has no cluster.", w.Files.Root)
	}
	// The files go even if a hook fails: what they record is gone.
	return errors.Join(hook.Run(ctx, w.UI, w.Files, "after-down", w.Config.Hooks.AfterDown), w.Files.Remove())
}

func (w *Workspace) removeCluster(ctx context.Context, c Cluster) error {
	doing, done := "Removing the cluster of %s", "Removed the cluster of %s"
	visited, isGuest := c.(*existing.Cluster)
	if isGuest {
		doing, done = "Taking %s off the cluster", "Took %s off the cluster"
	}
	step := w.UI.Step(doing, w.Files.Label())
	defer step.Close()
	var notLeft error
	if isGuest {
		notLeft = w.leave(ctx, visited)
	}
	failures := []error{notLeft, forward.Stop(ctx, w.Files), recorder.Service(w.Files).Remove(ctx), w.standIns().Remove(ctx)}
	var leftovers []error
	for _, name := range append(manager.Kept(w.Files, manager.Host), "") {
		leftovers = append(leftovers, host.New(w.Files, w.UI, nil, host.Options{Options: manager.Options{Name: name}}).Remove(ctx))
	}
	if nodes, ok := c.(pod.Nodes); ok {
		if err := pod.RemoveImages(ctx, w.Files, nodes); !isGuest {
			// An existing cluster may be used without an engine.
			leftovers = append(leftovers, err)
		}
	}
	if err := errors.Join(leftovers...); err != nil {
		w.UI.Warnf("%v", err)
	}
	if err := errors.Join(append(failures, c.Delete(ctx))...); err != nil {
		return err
	}
	step.Done(done, w.Files.Label())
	return nil
}
