package install

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// Intent is all that an Install, and the samples after it, would put into the cluster.
type Intent struct {
	Plan                  *manifest.Plan
	Dependencies, Samples manifest.Set
	// Borrowed are other projects' kinds, whose CRDs are installed if they are absent.
	Borrowed []schema.GroupResource
	Mode     manager.Mode
	// Scraped says that a Prometheus is to call the managers.
	Scraped bool
}

// Intent needs no cluster.
func (i *Installer) Intent(sources Sources, mode manager.Mode) (Intent, error) {
	plan, err := i.plan(sources, mode)
	if err != nil {
		return Intent{}, err
	}
	return i.intent(plan, sources, mode)
}

func (i *Installer) plan(sources Sources, mode manager.Mode) (*manifest.Plan, error) {
	plan, err := manifest.ForDev(sources.rendered.Objects, i.managers(sources), manifest.DevOptions{
		Webhooks: i.Config.Webhooks, LongTimeouts: mode == manager.Debug, Spared: sources.rendered.Spared,
	})
	if err != nil {
		return nil, err
	}
	return plan, i.planScrapes(plan, sources)
}

func (i *Installer) intent(plan *manifest.Plan, sources Sources, mode manager.Mode) (intent Intent, err error) {
	intent = Intent{Plan: plan, Mode: mode, Scraped: sources.dependencies.Monitoring() != nil}
	if intent.Dependencies, err = deploy.Place(i.Files, sources.dependencies.Manifests, metav1.NamespaceDefault); err != nil {
		return intent, err
	}
	for _, addon := range sources.dependencies.Addons {
		objects, _, err := manifest.Normalize(addon.Objects, addon.Namespace)
		if err != nil {
			return intent, err
		}
		intent.Dependencies = append(intent.Dependencies, objects...)
	}
	for _, kind := range sources.survey.Wanted() {
		intent.Borrowed = append(intent.Borrowed, schema.GroupResource{Group: kind.Group, Resource: kind.Resource})
	}
	if !i.Project.Config.NoSamples {
		samples, _ := i.readSamples()
		intent.Samples, err = deploy.Place(i.Files, samples, plan.SampleNamespace())
	}
	return intent, err
}
