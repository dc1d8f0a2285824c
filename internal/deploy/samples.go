package deploy

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		return r.applyInOrder(ctx, objects, policy{records: r.inventory.Samples, owner: fieldManager + "-samples", samples: true})
	})
}

func (r *run) warnRejected(it *item) {
	message := brief(it.err)
	if hint := nextStep(it); hint != "" {
		message += "\n  next: " + hint
	}
	// An edit that does not help deserves the warning again.
	if _, repeated := r.said.LoadOrStore(it.digest+message, true); !repeated {
		r.ui.Warnf("the sample %s was rejected: %s", it, message)
	}
}
