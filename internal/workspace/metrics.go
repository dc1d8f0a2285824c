package workspace

import (
	"cmp"
	"context"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/metrics"
)

// Metrics prints the manager's Prometheus metrics.
func (w *Workspace) Metrics(ctx context.Context) error {
	status, err := w.Status(ctx)
	if err := cmp.Or(err, metrics.Served(status.Manager)); err != nil {
		return err
	}
	client, err := kube.Connect(status.Kubeconfig)
	if err != nil {
		return err
	}
	return new(metrics.Reader).Read(ctx, client, *status.Manager, w.UI.Out)
}
