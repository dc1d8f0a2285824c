package loop

import (
	"context"
	"errors"
	"io"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/logs"
)

// Logs shows the manager's log, as the settings filter it.
func (w *Workspace) Logs(ctx context.Context) error {
	printer, err := w.printer()
	if err != nil {
		return err
	}
	return errors.Join(w.RawLogs(ctx, printer, w.Config.Follow), printer.Close())
}

// RawLogs copies the manager's output as it is.
func (w *Workspace) RawLogs(ctx context.Context, to io.Writer, follow bool) error {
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

// logPrinter shows a manager's output. Flush is called between one process and the next.
type logPrinter interface {
	io.WriteCloser
	Flush() error
}

func (w *Workspace) printer() (logPrinter, error) {
	filter := logs.Filter{Level: w.Config.Level, Controller: w.Config.Controller, Object: w.Config.Object}
	if !w.Config.Raw {
		return logs.NewPrinter(w.UI.Out, w.UI.OutColour, filter), filter.Validate()
	}
	if filter != (logs.Filter{}) {
		return nil, failure.Usage("--raw shows every line, so it does not go with --level, --controller or --object")
	}
	return rawPrinter{w.UI.Out}, nil
}

type rawPrinter struct{ io.Writer }

func (rawPrinter) Flush() error { return nil }
func (rawPrinter) Close() error { return nil }
