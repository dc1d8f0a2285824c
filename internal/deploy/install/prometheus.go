package install

import (
	"context"
	"slices"

	"github.com/ctrldev/ctrldev/internal/deploy/addon/prometheus"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
)

// planScrapes leads the add-on's Prometheus, if one is to run, to the managers.
func (i *Installer) planScrapes(plan *manifest.Plan, sources Sources) error {
	if sources.dependencies.Monitoring() == nil || i.Simulated {
		return nil
	}
	for _, w := range plan.Workloads {
		if !i.Runs[w.Name] {
			continue
		}
		// On an existing cluster the tunnel is a pod for it.
		podless := slices.Contains(i.OnHost, w.Name) && guest.Of(i.Files.Dir) == nil
		if err := prometheus.Scrape(w, podless); err != nil {
			return err
		}
	}
	return nil
}

// objectsOf fits an add-on to the cluster.
func (i *Installer) objectsOf(addon project.Addon) (manifest.Set, error) {
	if visitor := guest.Of(i.Files.Dir); visitor != nil && addon.Monitoring != nil {
		return addon.Monitoring.KeepTo(visitor.Terms().Namespaces())
	}
	return addon.Objects, nil
}

// AwaitMonitoring waits for the Prometheus that the last Install has put in the cluster, if any, and returns the forwards to it and to Grafana.
func (i *Installer) AwaitMonitoring(ctx context.Context) ([]string, error) {
	if i.monitoring == nil {
		return nil, nil
	} else if i.Simulated {
		i.Note("Nothing is scraped on the local cluster, so Prometheus and Grafana have no address. `ctrldev metrics` prints the manager's metrics.")
		return nil, nil
	}
	return i.monitoring.Forwards, i.deployer.AwaitPrometheus(ctx, i.monitoring.Server)
}
