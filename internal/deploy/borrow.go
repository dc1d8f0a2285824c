package deploy

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	foreign "github.com/ctrldev/ctrldev/internal/project/kinds"
)

const (
	// borrower is the field manager of other projects' CRDs. They are in no inventory, since they are not the project's.
	borrower          = kube.FieldManager + "-kinds"
	editionAnnotation = "ctrldev/edition"
	sourceAnnotation  = "ctrldev/source"
)

// Loan is the outcome for a kind that the cluster lacked, or had from an earlier version of its module.
type Loan struct {
	Kind foreign.Kind
	// Err says why the cluster is as it was.
	Err error
}

// Borrow installs the CRDs of other projects' kinds, and returns once they are served.
// It calls find only for those that it would write, and never writes over a CRD that anything else provides.
func (d *Deployer) Borrow(
	ctx context.Context, wanted []foreign.Kind, find func(context.Context, foreign.Kind) (foreign.Definition, error),
) (loans []*Loan, changes Changes, err error) {
	if len(wanted) == 0 || d.client.Guest.Terms().Confined {
		return nil, Changes{}, nil
	}
	changes, err = d.takeTurn(ctx, func(r *run) error {
		live, err := r.client.listByName(ctx, crdResource, "")
		if err != nil {
			return err
		}
		for _, kind := range wanted {
			crd := live[kind.Resource+"."+kind.Group]
			if crd == nil && !r.kinds.has(kind) || crd != nil && r.isBorrowed(crd) && crd.Annotations[editionAnnotation] != kind.Edition() {
				loans = append(loans, &Loan{Kind: kind})
			}
		}
		applied := make(chan *unstructured.Unstructured, len(loans))
		err = kube.Each(ctx, loans, func(ctx context.Context, loan *Loan) error {
			var found foreign.Definition
			if found, loan.Err = find(ctx, loan.Kind); loan.Err != nil {
				return ctx.Err()
			}
			if crd := live[found.CRD.GetName()]; crd == nil || r.isBorrowed(crd) {
				if loan.Err = r.applyBorrowed(ctx, found, loan.Kind.Edition()); loan.Err == nil {
					applied <- found.CRD
					if found.Makeshift {
						r.ui.Notef("The CRD of %s is %s, because none was to be had for %s.", loan.Kind, found.Source, loan.Kind.From)
					}
				}
			}
			return ctx.Err()
		})
		close(applied)
		var crds manifest.Set
		for crd := range applied {
			crds = append(crds, crd)
			r.changes.Applied = append(r.changes.Applied, manifest.Describe(crd))
			r.changes.NewKinds = r.changes.NewKinds || live[crd.GetName()] == nil
		}
		if slices.Sort(r.changes.Applied); err != nil {
			return err
		}
		return r.awaitKinds(ctx, crds)
	})
	return loans, changes, err
}

func (k kinds) has(wanted foreign.Kind) bool {
	for kind, resource := range k {
		if wanted.Is(kind.Group, kind.Kind) || wanted.Is(kind.Group, resource.Name) {
			return true
		}
	}
	return false
}

// isBorrowed reports whether Borrow made a CRD, and nothing else has written its spec since.
func (r *run) isBorrowed(crd *metav1.PartialObjectMetadata) bool {
	return crd.Annotations[editionAnnotation] != "" && !writtenByOthers(crd, "spec", borrower) && r.client.Guest.Made(crdResource, crd)
}

func (r *run) applyBorrowed(ctx context.Context, found foreign.Definition, edition string) error {
	crd := found.CRD.DeepCopy()
	for key, value := range map[string]string{editionAnnotation: edition, sourceAnnotation: found.Source} {
		if err := unstructured.SetNestedField(crd.Object, value, "metadata", "annotations", key); err != nil {
			return err
		}
	}
	at, _ := r.kinds.locate(crd)
	_, err := r.apply(ctx, &item{address: at, object: crd}, borrower)
	if mentions(err, "x-kubernetes-validations") {
		// They are written for a newer Kubernetes, or cost more than it allows.
		manifest.DropFields(crd.Object, func(key string, _ any) bool { return key == "x-kubernetes-validations" })
		r.once.Say(r.ui.Notef, fmt.Sprintf("Left the validation rules out of the CRD %s, because this cluster refuses them.", at.Name))
		_, err = r.apply(ctx, &item{address: at, object: crd}, borrower)
	}
	return err
}
