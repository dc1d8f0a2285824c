package deploy

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	samplesFile    = "samples.json"
	samplesVersion = 1
)

// Sample is an object of the project's samples, or a file of them that could not be read.
type Sample struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Problem says why the cluster does not have it as the files do.
	Problem string `json:"problem,omitempty"`
}

type currentSamples struct {
	Samples []Sample `json:"samples"`
	// Namespace is that of the samples that name none.
	Namespace string `json:"namespace"`
}

// CurrentSamples returns those that were last given to Samples. The inventory will not do: it keeps the ones that have left the files.
func CurrentSamples(project *state.Files) ([]Sample, error) {
	var current currentSamples
	err := state.Load(project.Path(samplesFile), samplesVersion, &current)
	return current.Samples, err
}

// Samples applies those objects that are missing or whose text has changed; edits made in the cluster stay
// until then. A sample that the cluster rejects is a warning. Those that name no namespace go to the given one,
// or if that is empty, where they went the last time.
func (d *Deployer) Samples(ctx context.Context, objects manifest.Set, namespace string, unread ...Sample) (Changes, error) {
	var last currentSamples
	// A damaged file is about to be replaced.
	_ = state.Load(d.project.Path(samplesFile), samplesVersion, &last)
	namespace = cmp.Or(namespace, last.Namespace, metav1.NamespaceDefault)
	save := func(samples []Sample) error {
		return state.Save(d.project.Path(samplesFile), samplesVersion, currentSamples{append(samples, unread...), namespace})
	}
	if len(objects) == 0 {
		return Changes{}, save(nil)
	}
	objects, err := Place(d.project, objects, namespace)
	if err != nil {
		return Changes{}, err
	}
	return d.takeTurn(ctx, func(r *run) error {
		if err := r.applyInOrder(ctx, objects, policy{records: r.inventory.Samples, owner: kube.FieldManager + "-samples", samples: true}); err != nil {
			return err
		}
		return save(r.outcomes(objects))
	})
}

func (r *run) outcomes(objects manifest.Set) (samples []Sample) {
	for _, object := range objects {
		at, served := r.kinds.locate(object)
		sample := Sample{Group: at.Group, Kind: at.Kind, Namespace: at.Namespace, Name: cmp.Or(at.Name, "(unnamed)")}
		if reason, rejected := r.rejections[at.key()]; !served {
			sample.Problem = "the cluster has no such kind in " + object.GetAPIVersion()
		} else if reason == errNameTaken.Error() {
			continue
		} else if rejected {
			sample.Problem = "it was rejected: " + reason
		}
		if !slices.Contains(samples, sample) {
			samples = append(samples, sample)
		}
	}
	return samples
}

func (r *run) warnRejected(it *item) {
	message := brief(it.err)
	r.rejections[it.key()] = message
	if hint := nextStep(it); hint != "" {
		message += "\n  next: " + hint
	}
	// An edit that does not help deserves the warning again.
	if r.once.First(it.digest + message) {
		r.ui.Warnf("the sample %s was rejected: %s", it, message)
	}
}

// Place normalizes samples or prerequisites. namespace is for those that name none, unless the context of an existing cluster has a say.
func Place(project *state.Files, objects manifest.Set, namespace string) (manifest.Set, error) {
	terms := guest.Of(project.Dir).Terms()
	objects, _, err := manifest.Normalize(objects, terms.SampleNamespace(namespace))
	for _, object := range objects {
		if terms.Confined && object.GetNamespace() != "" {
			object.SetNamespace(terms.Namespace)
		}
	}
	return objects, err
}
