package workspace

import (
	"context"
	"errors"
	"os"

	"github.com/ctrldev/ctrldev/internal/cluster/standin"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// StandInsCommand is the subcommand of `ctrldev internal` that must call StandIns, for the state directory in its argument.
const StandInsCommand = "stand-ins"

// standIns has for its spec a digest of the ctrldev that started it, and of the kubeconfig.
func (w *Workspace) standIns() state.Service[string] {
	return state.Service[string]{Daemon: proc.Daemon(w.Files.Path("stand-ins", "process")), Args: []string{StandInsCommand, w.Files.Dir}}
}

// ensureStandIns has storage and certificates served in a cluster that answers. It does not wait for them.
func (w *Workspace) ensureStandIns(ctx context.Context, c Cluster) error {
	if host, ok := c.(standInHost); ok && host.RunsStandIns() {
		return w.standIns().Remove(ctx)
	}
	kubeconfig, err := os.ReadFile(w.Files.Kubeconfig())
	if err != nil {
		return err
	}
	return w.standIns().Ensure(ctx, state.Digest(proc.Edition(), string(kubeconfig)))
}

// ResumeStandIns starts their process again if it was killed. Any command may call it, with or without the project's lock.
func (w *Workspace) ResumeStandIns(ctx context.Context) {
	if err := w.standIns().Resume(ctx); err != nil && ctx.Err() == nil {
		w.UI.Warnf("No claim is bound and no Certificate issued until the next `ctrldev up`: %v", err)
	}
}

// StandIns is their process.
func (w *Workspace) StandIns(ctx context.Context) error {
	c, _, err := w.current()
	if err != nil || c == nil {
		return err
	}
	var onNode standin.OnNode
	if nodes, ok := c.(realNodes); ok {
		onNode = func(ctx context.Context, node string, argv ...string) error {
			return nodes.NodeCommand(ctx, node, nil, argv...)
		}
	}
	ctx, cancel := proc.WhileExists(ctx, w.standIns().SpecFile())
	defer cancel(nil)
	if err := standin.Run(ctx, w.Files.Kubeconfig(), w.Files.Dir, onNode); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
