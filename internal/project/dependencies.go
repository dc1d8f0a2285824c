package project

import (
	"context"
	"fmt"

	"github.com/ctrldev/ctrldev/internal/deploy/addon"
	"github.com/ctrldev/ctrldev/internal/deploy/addon/prometheus"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

// Dependencies are what a project's settings put in the cluster before its own manifests.
type Dependencies struct {
	Manifests manifest.Set
	Addons    []Addon
	// APIs are those that they define.
	APIs []string
	// Inputs are the files that were read, and the directories that were listed.
	Inputs []string
}

// Addon is a rendered chart.
type Addon struct {
	Name, Namespace string
	Objects         manifest.Set
	// Monitoring is nil unless it is the add-on prometheus.
	Monitoring *prometheus.Stack
}

// Monitoring returns that of the first add-on to have it, or nil.
func (d Dependencies) Monitoring() *prometheus.Stack {
	for _, addon := range d.Addons {
		if addon.Monitoring != nil {
			return addon.Monitoring
		}
	}
	return nil
}

// Dependencies reads `manifests` and renders `addons`, and fetches what is not yet in the cache.
func (p *Project) Dependencies(ctx context.Context) (found Dependencies, err error) {
	if len(p.Config.Manifests)+len(p.Config.Addons) == 0 {
		return found, nil
	}
	charts, err := addon.Charts(p.Root, p.Config.Addons)
	if err != nil {
		return found, err
	}
	reader := &render.Reader{CacheDir: p.CacheDir, Kubernetes: p.chartKubernetes()}
	if found.Manifests, err = reader.ReadContext(ctx, p.Config.Manifests...); err != nil {
		return found, err
	}
	reader.APIs = found.Manifests.APIs()
	for i, chart := range charts {
		rendered, err := renderAddon(ctx, reader, chart, p.Config.Addons[i].Chart)
		if err != nil {
			return found, fmt.Errorf("the add-on %s: %w", chart.Release, err)
		}
		found.Addons = append(found.Addons, rendered)
		reader.APIs = append(reader.APIs, rendered.Objects.APIs()...)
	}
	found.APIs, found.Inputs = reader.APIs, reader.Inputs
	return found, nil
}

func renderAddon(ctx context.Context, reader *render.Reader, chart render.Chart, listedAs string) (rendered Addon, err error) {
	rendered = Addon{Name: chart.Release, Namespace: chart.Namespace}
	if rendered.Objects, err = reader.Helm(ctx, chart); err != nil || listedAs != prometheus.Name {
		return rendered, err
	}
	if rendered.Monitoring, err = prometheus.NewStack(rendered.Objects, chart.Namespace); err == nil {
		rendered.Objects = rendered.Monitoring.Objects
	}
	return rendered, err
}

// chartKubernetes is the version that charts are told of, or "".
func (p *Project) chartKubernetes() string {
	version := p.Config.K8s
	if !kubernetesRelease.MatchString(version) {
		version, _ = KubernetesVersion(p.Root)
	}
	return kubernetesRelease.ReplaceAllString(version, "$1")
}
