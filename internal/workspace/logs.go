package workspace

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/logs"
	"github.com/ctrldev/ctrldev/internal/logs/export"
	"github.com/ctrldev/ctrldev/internal/loop"
)

// Logs shows the managers' logs, as the settings filter them.
func (w *Workspace) Logs(ctx context.Context) error {
	newPrinter, err := w.printers()
	if err != nil {
		return err
	}
	return w.copyLogs(ctx, w.UI.Out, newPrinter, w.Config.Follow)
}

// Export writes what explains a failed run into dir, without secrets.
func (w *Workspace) Export(ctx context.Context, dir string) error {
	c, _, err := w.current()
	if err != nil {
		return err
	}
	status, err := w.Status(ctx)
	if err != nil {
		w.UI.Warnf("The status is incomplete: %v", err)
	}
	sources := export.Sources{Project: w.Files, Status: status, Env: w.Config.EnvOfAll(), TestLogs: pool.For(w.Files).Logs()}
	if c != nil {
		sources.ManagerLog = func(ctx context.Context, to io.Writer) error { return w.copyLogs(ctx, to, newRawPrinter, false) }
	}
	if nodes, ok := c.(nodeLogger); ok {
		sources.NodeLog = nodes.NodeLog
	}
	if err := export.Write(ctx, dir, sources); err != nil {
		return err
	}
	w.UI.Successf("Exported the logs to %s", dir)
	return nil
}

// copyLogs starts each line with its manager's name if there are several, unless the lines are to be raw.
func (w *Workspace) copyLogs(ctx context.Context, to io.Writer, newPrinter func(io.Writer) loop.LogPrinter, follow bool) error {
	managers, labels, err := w.chosen(ctx)
	if err != nil {
		return err
	}
	failures := make([]error, len(managers))
	var following sync.WaitGroup
	for i, m := range managers {
		to := to
		if len(managers) > 1 && w.Config.Raw {
			to = logs.Labelled(to, "")
		} else if len(managers) > 1 {
			to = logs.Labelled(to, labels[i])
		}
		following.Go(func() {
			printer := newPrinter(to)
			failures[i] = errors.Join(m.Logs(ctx, printer, follow), printer.Close())
		})
		if !follow {
			following.Wait()
		}
	}
	following.Wait()
	return errors.Join(failures...)
}

func (w *Workspace) printers() (func(to io.Writer) loop.LogPrinter, error) {
	filter := logs.Filter{Level: w.Config.Level, Controller: w.Config.Controller, Object: w.Config.Object}
	if !w.Config.Raw {
		return func(to io.Writer) loop.LogPrinter { return logs.NewPrinter(to, w.UI.OutColour, filter) }, filter.Validate()
	}
	if filter != (logs.Filter{}) {
		return nil, failure.Usage("--raw shows every line, so it does not go with --level, --controller or --object")
	}
	return newRawPrinter, nil
}

type rawPrinter struct{ io.Writer }

func newRawPrinter(to io.Writer) loop.LogPrinter { return rawPrinter{to} }

func (rawPrinter) Flush() error { return nil }
func (rawPrinter) Close() error { return nil }
