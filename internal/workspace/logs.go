package workspace

import (
	"context"
	"errors"
	"io"

	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/logs"
	"github.com/ctrldev/ctrldev/internal/logs/export"
	"github.com/ctrldev/ctrldev/internal/loop"
)

// Logs shows the manager's log, as the settings filter it.
func (w *Workspace) Logs(ctx context.Context) error {
	newPrinter, err := w.printers()
	if err != nil {
		return err
	}
	printer := newPrinter(w.UI.Out)
	return errors.Join(w.rawLogs(ctx, printer, w.Config.Follow), printer.Close())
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
	sources := export.Sources{Project: w.Files, Status: status, Env: w.Config.Env, TestLogs: pool.For(w.Files).Logs()}
	if c != nil {
		sources.ManagerLog = func(ctx context.Context, to io.Writer) error { return w.rawLogs(ctx, to, false) }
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

func (w *Workspace) rawLogs(ctx context.Context, to io.Writer, follow bool) error {
	c, runner, err := w.current()
	switch {
	case err != nil:
		return err
	case c == nil:
		return errNoCluster()
	case runner == nil:
		return failure.Hint(errors.New("no manager runs, because of --run none"), "run `ctrldev up`")
	}
	return runner.Logs(ctx, to, follow)
}

func (w *Workspace) printers() (func(to io.Writer) loop.LogPrinter, error) {
	filter := logs.Filter{Level: w.Config.Level, Controller: w.Config.Controller, Object: w.Config.Object}
	if !w.Config.Raw {
		return func(to io.Writer) loop.LogPrinter { return logs.NewPrinter(to, w.UI.OutColour, filter) }, filter.Validate()
	}
	if filter != (logs.Filter{}) {
		return nil, failure.Usage("--raw shows every line, so it does not go with --level, --controller or --object")
	}
	return func(to io.Writer) loop.LogPrinter { return rawPrinter{to} }, nil
}

type rawPrinter struct{ io.Writer }

func (rawPrinter) Flush() error { return nil }
func (rawPrinter) Close() error { return nil }
