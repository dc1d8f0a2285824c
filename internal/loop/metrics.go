package loop

import (
	"context"
	"errors"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manager"
	"github.com/ctrldev/ctrldev/internal/metrics"
)

// Metrics prints the manager's Prometheus metrics.
func (w *Workspace) Metrics(ctx context.Context) error {
	status, err := w.Status(ctx)
	switch running := status.Manager; {
	case err != nil:
		return err
	case running == nil || running.State == manager.Stopped || running.Where == "":
		return failure.Hint(errors.New("the manager is not running"), "run `ctrldev up`")
	case running.State == manager.Paused:
		return failure.Hint(errors.New("the manager is paused in the debugger, and serves nothing"), "let it continue")
	}
	client, err := deploy.Connect(status.Kubeconfig)
	if err != nil {
		return err
	}
	return metrics.Read(ctx, client, *status.Manager, w.UI.Out)
}
