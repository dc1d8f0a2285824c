package loop

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/hook"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// serveSamples is the last step of coming up.
func (s *stack) serveSamples(ctx context.Context) error {
	if err := hook.Run(ctx, s.UI, s.Files, "before-samples", s.Config.Hooks.BeforeSamples); err != nil {
		return err
	}
	step := s.UI.Step("Applying the samples")
	defer step.Close()
	changes, err := s.applySamples(ctx)
	if err == nil && !changes.Empty() {
		step.Done("Samples: %s", changes)
	}
	return err
}

func (s *stack) applySamples(ctx context.Context) (deploy.Changes, error) {
	if s.Config.NoSamples {
		return s.deployer.Samples(ctx, nil, "")
	}
	var samples manifest.Set
	var unread []deploy.Sample
	for _, path := range s.project.CurrentSamples() {
		objects, err := manifest.Read(path)
		if err != nil {
			s.UI.Warnf("Left out a sample: %v", err)
			unread = append(unread, deploy.Sample{Name: s.project.Tree().Rel(path), Problem: "it cannot be read: " + err.Error()})
		}
		samples = append(samples, objects...)
	}
	// `reset` has no plan, and keeps to the namespace of the last one.
	var namespace string
	if s.plan != nil {
		if namespace = s.plan.SampleNamespace(); namespace != metav1.NamespaceDefault {
			s.note("Samples that name no namespace go to " + namespace + ", which the manager watches.")
		}
	}
	return s.deployer.Samples(ctx, samples, namespace, unread...)
}
