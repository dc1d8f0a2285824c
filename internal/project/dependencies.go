package project

import (
	"context"
	"fmt"

	"github.com/ctrldev/ctrldev/internal/deploy/addon"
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
	for _, chart := range charts {
		objects, err := reader.Helm(ctx, chart)
		if err != nil {
			return found, fmt.Errorf("the add-on %s: %w", chart.Release, err)
		}
		found.Addons = append(found.Addons, Addon{Name: chart.Release, Namespace: chart.Namespace, Objects: objects})
		reader.APIs = append(reader.APIs, objects.APIs()...)
	}
	found.APIs, found.Inputs = reader.APIs, reader.Inputs
	return found, nil
}

// chartKubernetes is the version that charts are told of, or "".
func (p *Project) chartKubernetes() string {
	version := p.Config.K8s
	if !kubernetesRelease.MatchString(version) {
		version, _ = KubernetesVersion(p.Root)
	}
	return kubernetesRelease.ReplaceAllString(version, "$1")
}
