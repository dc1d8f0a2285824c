package deploy

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// Prerequisites applies what the project needs before its overlay, and waits for the Deployments in it.
func (d *Deployer) Prerequisites(ctx context.Context, objects manifest.Set) (Changes, error) {
	if len(objects) == 0 {
		return Changes{}, nil
	}
	objects, err := Place(d.project, objects, metav1.NamespaceDefault)
	if err != nil {
		return Changes{}, err
	}
	changes, err := d.takeTurn(ctx, func(r *run) (err error) {
		if objects, err = r.withCertificates(ctx, objects); err != nil {
			return err
		}
		return r.applyInOrder(ctx, objects, r.prerequisites())
	})
	if err != nil {
		return changes, err
	}
	return changes, kube.Each(ctx, objects, func(ctx context.Context, object *unstructured.Unstructured) error {
		if object.GetKind() != "Deployment" {
			return nil
		}
		return d.client.AwaitWorkload(ctx, object)
	})
}

// Groundwork applies, of the prerequisites that are new, those that an add-on may need: CRDs, Secrets and the like.
// The rest may need the add-on.
func (d *Deployer) Groundwork(ctx context.Context, objects manifest.Set) (Changes, error) {
	objects, err := Place(d.project, objects, metav1.NamespaceDefault)
	if err != nil || len(objects) == 0 {
		return Changes{}, err
	}
	return d.takeTurn(ctx, func(r *run) error {
		return r.applyInOrder(ctx, slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
			at, _ := r.kinds.locate(object)
			return stageOf(object) > configuration || r.inventory.Prerequisites[at.key()] != nil
		}), r.prerequisites())
	})
}

func (r *run) prerequisites() policy {
	return policy{records: r.inventory.Prerequisites, owner: kube.FieldManager + "-prerequisites"}
}

// withCertificates stands in for cert-manager, unless the objects are cert-manager.
func (r *run) withCertificates(ctx context.Context, objects manifest.Set) (manifest.Set, error) {
	if objects.Find(manifest.KindCRD, "", certificateCRD) != nil {
		return objects, nil
	}
	return r.standInForCertManager(ctx, objects)
}

// Install makes the cluster hold the plan's objects, and none that an earlier plan had and this one lacks.
// It writes only what differs, and returns once the CRDs are served.
func (d *Deployer) Install(ctx context.Context, plan *manifest.Plan) (Changes, error) {
	return d.takeTurn(ctx, func(r *run) error {
		objects, err := r.standInForCertManager(ctx, plan.Objects)
		if err != nil {
			return err
		}
		d.postponed = nil
		how := r.overlay()
		how.prune, how.managerMayBeDown = true, true
		return r.applyInOrder(ctx, objects, how)
	})
}

// InstallAPIs is Install for a cluster in which no manager runs: it applies only Namespaces, CRDs and RBAC,
// removes the webhooks, and prunes nothing.
func (d *Deployer) InstallAPIs(ctx context.Context, plan *manifest.Plan) (Changes, error) {
	var objects manifest.Set
	for _, object := range plan.Objects {
		if manifest.HasConversionWebhook(object) {
			object = object.DeepCopy()
			unstructured.RemoveNestedField(object.Object, "spec", "conversion")
		}
		if stageOf(object) == definitions || object.GroupVersionKind().Group == rbacv1.GroupName || object.GetKind() == "ServiceAccount" {
			objects = append(objects, object)
		}
	}
	return d.takeTurn(ctx, func(r *run) error {
		if _, err := r.suspendWebhooks(ctx); err != nil {
			return err
		}
		return r.applyInOrder(ctx, objects, r.overlay())
	})
}

// A stage is a group of objects that need only those of earlier stages.
type stage int

const (
	definitions stage = iota
	configuration
	workloads
	instances
	// interceptors come last, so that a manager which is not up yet does not block the rest.
	interceptors
)

func stageOf(object *unstructured.Unstructured) stage {
	return stageOfKind(object.GroupVersionKind().GroupKind())
}

func stageOfKind(kind schema.GroupKind) stage {
	switch {
	case kind.Kind == manifest.KindCRD, kind.Kind == manifest.KindNamespace && kind.Group == "":
		return definitions
	case kind.Group == admissionv1.GroupName, kind.Kind == manifest.KindAPIService:
		return interceptors
	case !scheme.Scheme.IsGroupRegistered(kind.Group):
		return instances
	case kind.Group == "apps", kind.Group == "batch", kind.Kind == "Pod":
		return workloads
	default:
		return configuration
	}
}

func (r *run) applyInOrder(ctx context.Context, objects manifest.Set, how policy) error {
	for current := definitions; current <= interceptors; current++ {
		if current == interceptors && how.prune {
			if err := r.prune(ctx, objects); err != nil {
				return err
			}
		}
		staged := slices.DeleteFunc(slices.Clone(objects), func(object *unstructured.Unstructured) bool { return stageOf(object) != current })
		applied, err := r.converge(ctx, staged, how)
		if err != nil {
			return err
		}
		if err := r.awaitKinds(ctx, applied); err != nil {
			return err
		}
	}
	return nil
}
