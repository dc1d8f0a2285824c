package loop

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/standin"
	"github.com/ctrldev/ctrldev/internal/state"
)

// StandInsCommand is the subcommand of `ctrldev internal` that must call StandIns, for the state directory in its argument.
const StandInsCommand = "stand-ins"

const (
	standInsGrace = 2 * time.Second
	// standInsCheck is how often their process makes sure that the project still has its cluster.
	standInsCheck = 5 * time.Second
)

// standInHost is a Cluster that may run the stand-ins in a process of its own.
type standInHost interface{ RunsStandIns() bool }

// realNodes is a Cluster whose pods run, and need directories for their volumes.
type realNodes interface {
	NodeCommand(ctx context.Context, node string, stdin io.Reader, argv ...string) error
}

func standInsOf(files *state.Project) proc.Daemon {
	return proc.Daemon(files.Path("stand-ins", "process"))
}

// standInsStamp exists from the first start of the process until the cluster is removed. It says which ctrldev
// started the process, and with which kubeconfig.
func standInsStamp(files *state.Project) string { return files.Path("stand-ins", "stamp") }

func lockStandIns(ctx context.Context, files *state.Project) (unlock func(), err error) {
	return state.Lock(ctx, files.Path("stand-ins", "start.lock"), nil)
}

// ensureStandIns has storage and certificates served in a cluster that answers. It does not wait for them.
func (w *Workspace) ensureStandIns(ctx context.Context, c Cluster) error {
	if host, ok := c.(standInHost); ok && host.RunsStandIns() {
		return w.stopStandIns(ctx)
	}
	unlock, err := lockStandIns(ctx, w.Files)
	if err != nil {
		return err
	}
	defer unlock()
	kubeconfig, err := os.ReadFile(w.Files.Kubeconfig())
	if err != nil {
		return err
	}
	stamp := state.Digest(proc.Edition(), string(kubeconfig))
	had, _ := os.ReadFile(standInsStamp(w.Files))
	if _, running := standInsOf(w.Files).Running(); running && string(had) == stamp {
		return nil
	}
	if err := standInsOf(w.Files).Stop(ctx, standInsGrace); err != nil {
		return err
	}
	if err := state.WriteFile(standInsStamp(w.Files), []byte(stamp), 0o600); err != nil {
		return err
	}
	return w.startStandIns(ctx)
}

func (w *Workspace) startStandIns(ctx context.Context) error {
	cmd := proc.Self(ctx, "internal", StandInsCommand, w.Files.Dir)
	cmd.Dir = "/"
	_, err := standInsOf(w.Files).Start(cmd)
	return err
}

// ResumeStandIns starts their process again if it was killed. Any command may call it, with or without the project's lock.
func (w *Workspace) ResumeStandIns(ctx context.Context) {
	killed := func() bool {
		_, err := os.Stat(standInsStamp(w.Files))
		_, running := standInsOf(w.Files).Running()
		return err == nil && !running
	}
	if !killed() {
		return
	}
	unlock, err := lockStandIns(ctx, w.Files)
	if err == nil {
		defer unlock()
		if killed() {
			err = w.startStandIns(ctx)
		}
	}
	if err != nil && ctx.Err() == nil {
		w.UI.Warnf("No claim is bound and no Certificate issued until the next `ctrldev up`: %v", err)
	}
}

// stopStandIns ends their process until the next ensureStandIns.
func (w *Workspace) stopStandIns(ctx context.Context) error {
	if _, err := os.Stat(standInsStamp(w.Files)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	unlock, err := lockStandIns(ctx, w.Files)
	if err != nil {
		return err
	}
	defer unlock()
	return errors.Join(standInsOf(w.Files).Stop(ctx, standInsGrace), os.RemoveAll(standInsStamp(w.Files)))
}

// StandIns is their process. It ends by itself if the project's files are removed, since no command could find it then.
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
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for proc.Sleep(ctx, standInsCheck) == nil {
			if _, err := os.Stat(standInsStamp(w.Files)); errors.Is(err, fs.ErrNotExist) {
				cancel()
			}
		}
	}()
	if err := standin.Run(ctx, w.Files.Kubeconfig(), w.Files.Dir, onNode); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
