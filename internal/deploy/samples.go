package deploy

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// Samples applies those objects that are missing or whose text has changed; edits made in the cluster stay
// until then. A sample that the cluster rejects is a warning.
func (d *Deployer) Samples(ctx context.Context, objects manifest.Set) (Changes, error) {
	if len(objects) == 0 {
		return Changes{}, nil
	}
	objects, _, err := manifest.Normalize(objects, metav1.NamespaceDefault)
	if err != nil {
		return Changes{}, err
	}
	return d.takeTurn(ctx, func(r *run) error {
		// Applying a bare Namespace over one of the overlay's would take its labels away.
		objects = slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
			at, _ := r.kinds.locate(object)
			return stageOf(object) == definitions && r.inventory.installed(at)
		})
		return r.applyInOrder(ctx, objects, policy{records: r.inventory.Samples, samples: true})
	})
}

func (r *run) warnRejected(it *item) {
	message := brief(it.err)
	if hint := nextStep(it); hint != "" {
		message += "\n  next: " + hint
	}
	r.sayOnce(r.ui.Warnf, "the sample %s was rejected: %s", it, message)
}
