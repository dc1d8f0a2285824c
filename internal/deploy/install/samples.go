package install

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/proc/hook"
)

// FirstSamples is Samples as the last step of coming up.
func (i *Installer) FirstSamples(ctx context.Context, plan *manifest.Plan) error {
	if err := i.beforeSamples(ctx); err != nil {
		return err
	}
	step := i.UI.Step("Applying the samples")
	defer step.Close()
	changes, err := i.Samples(ctx, plan)
	if err == nil && !changes.Empty() {
		step.Done("Samples: %s", changes)
	}
	return err
}

// Samples applies the samples, and removes those that have gone.
func (i *Installer) Samples(ctx context.Context, plan *manifest.Plan) (deploy.Changes, error) {
	if i.Project.Config.NoSamples {
		return i.deployer.Samples(ctx, nil, "")
	}
	samples, unread := i.readSamples()
	for _, sample := range unread {
		i.UI.Warnf("Left out a sample: %s", strings.TrimPrefix(sample.Problem, unreadable))
	}
	// `reset` has no plan, and keeps to the namespace of the last one.
	var namespace string
	if plan != nil {
		if namespace = plan.SampleNamespace(); namespace != metav1.NamespaceDefault {
			i.Note("Samples that name no namespace go to " + namespace + ", which the manager watches.")
		}
	}
	return i.deployer.Samples(ctx, samples, namespace, unread...)
}

// SetScene is FirstSamples for the given objects, without a word.
func (i *Installer) SetScene(ctx context.Context, plan *manifest.Plan, objects manifest.Set) error {
	if err := i.beforeSamples(ctx); err != nil {
		return err
	}
	_, err := i.deployer.Samples(ctx, objects, plan.SampleNamespace())
	return err
}

func (i *Installer) beforeSamples(ctx context.Context) error {
	return hook.Run(ctx, i.UI, i.Files, "before-samples", i.Project.Config.Hooks.BeforeSamples)
}

const unreadable = "it cannot be read: "

func (i *Installer) readSamples() (samples manifest.Set, unread []deploy.Sample) {
	for _, path := range i.Project.CurrentSamples() {
		objects, err := render.Read(path)
		if err != nil {
			unread = append(unread, deploy.Sample{Name: i.Project.Tree().Rel(path), Problem: unreadable + err.Error()})
		}
		samples = append(samples, objects...)
	}
	return samples, unread
}
