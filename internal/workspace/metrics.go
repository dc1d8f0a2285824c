package workspace

import (
	"context"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/metrics"
)

// Metrics prints the manager's Prometheus metrics.
func (w *Workspace) Metrics(ctx context.Context) error {
	status, err := w.Status(ctx)
	if err != nil {
		return err
	}
	asked := status.Manager
	if asked != nil {
		labels := []string{asked.Name}
		for _, other := range status.others() {
			labels = append(labels, other.Name)
		}
		if i, err := pick(w.Config.Manager, labels); err != nil {
			return err
		} else if i > 0 {
			asked = &status.Managers[i]
		}
	}
	if err := metrics.Served(asked); err != nil {
		return err
	}
	client, err := kube.Connect(status.Kubeconfig)
	if err != nil {
		return err
	}
	return new(metrics.Reader).Read(ctx, client, *asked, w.UI.Out)
}
