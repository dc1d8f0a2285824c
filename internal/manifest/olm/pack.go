package olm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// packing sorts an operator's objects into those that a CSV describes, and those that stay files.
type packing struct {
	// objects are all of them, and loose those that have no place yet.
	objects, loose manifest.Set
	notes          []string

	install  v1alpha1.StrategyDetailsDeployment
	webhooks []v1alpha1.WebhookDescription
	owned    []v1alpha1.CRDDescription
	examples manifest.Set
	// scorecard is nil if the project has no such tests.
	scorecard *unstructured.Unstructured
}

// pack gives permissions to extraAccounts too, though no Deployment runs as them.
func pack(objects manifest.Set, extraAccounts []string) (*packing, error) {
	p := &packing{objects: inKustomizeOrder(objects)}
	p.loose = slices.Clone(p.objects)
	for _, step := range []func() error{p.packDeployments, p.packAPIs, p.packWebhooks, func() error { return p.packPermissions(extraAccounts) }} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	var unsupported []string
	for _, object := range p.take(func(object *unstructured.Unstructured) bool {
		return object.GetKind() == KindCSV || !isSupported(object.GetKind())
	}) {
		switch kind := object.GroupVersionKind(); {
		case kind.Group == "scorecard.operatorframework.io":
			p.scorecard = object
		case kind.Kind != KindCSV && kind.Kind != manifest.KindNamespace && kind.Group != "cert-manager.io":
			unsupported = append(unsupported, manifest.Describe(object))
		}
	}
	if len(unsupported) > 0 {
		p.notef("Left out %s, which OLM does not install from a bundle.", manifest.Summarize(unsupported))
	}
	return p, nil
}

// inKustomizeOrder returns a copy in the order that Operator SDK gets, on which that of a CSV's rules and examples depends.
// Of two objects with one name it keeps the first.
func inKustomizeOrder(objects manifest.Set) manifest.Set {
	key := func(object *unstructured.Unstructured) string {
		kind := object.GroupVersionKind()
		return cmp.Or(kind.Group, "~G") + "_" + kind.Version + "_" + kind.Kind + "|" + cmp.Or(object.GetNamespace(), "~X") + "|" + object.GetName()
	}
	objects = objects.DeepCopy()
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return strings.Compare(key(a), key(b)) })
	return slices.CompactFunc(objects, func(a, b *unstructured.Unstructured) bool { return key(a) == key(b) })
}

func (p *packing) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}

// take removes the objects that fit from the loose ones.
func (p *packing) take(fits func(*unstructured.Unstructured) bool) (taken manifest.Set) {
	p.loose = slices.DeleteFunc(p.loose, func(object *unstructured.Unstructured) bool {
		if !fits(object) {
			return false
		}
		taken = append(taken, object)
		return true
	})
	return taken
}

func ofKind(kinds ...string) func(*unstructured.Unstructured) bool {
	return func(object *unstructured.Unstructured) bool { return slices.Contains(kinds, object.GetKind()) }
}

// all returns the objects of some kinds, whether or not they have a place.
func (p *packing) all(kinds ...string) manifest.Set {
	return slices.DeleteFunc(slices.Clone(p.objects), func(object *unstructured.Unstructured) bool { return !ofKind(kinds...)(object) })
}

func (p *packing) packDeployments() error {
	for _, object := range p.take(ofKind(manifest.KindDeployment)) {
		deployment, err := decode[appsv1.Deployment](object)
		if err != nil {
			return err
		}
		for _, container := range deployment.Spec.Template.Spec.Containers {
			// Whoever installs the operator chooses its namespaces.
			if i := slices.IndexFunc(container.Env, func(variable corev1.EnvVar) bool { return variable.Name == "WATCH_NAMESPACE" }); i >= 0 {
				container.Env[i].Value, container.Env[i].ValueFrom = "", &corev1.EnvVarSource{
					FieldRef: &corev1.ObjectFieldSelector{FieldPath: manifest.TargetsField},
				}
			}
		}
		p.install.DeploymentSpecs = append(p.install.DeploymentSpecs, v1alpha1.StrategyDeploymentSpec{Name: deployment.Name, Label: deployment.Labels, Spec: deployment.Spec})
	}
	if len(p.install.DeploymentSpecs) == 0 {
		return failure.Hint(errors.New("the manifests have no Deployment, which is the only workload that OLM installs"), "name those that do with --overlay, --chart or --jsonnet")
	}
	return nil
}

// packAPIs describes each version that a CRD serves, and takes its objects as examples.
func (p *packing) packAPIs() error {
	served := map[schema.GroupVersionKind]bool{}
	for _, object := range p.all(manifest.KindCRD) {
		crd, err := decode[apiextensionsv1.CustomResourceDefinition](object)
		if err != nil {
			return err
		}
		for _, version := range crd.Spec.Versions {
			if version.Served {
				served[schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}] = true
				p.owned = append(p.owned, v1alpha1.CRDDescription{Name: crd.Name, Version: version.Name, Kind: crd.Spec.Names.Kind})
			}
		}
		if err := p.packConversion(crd); err != nil {
			return err
		}
	}
	p.examples = p.take(func(object *unstructured.Unstructured) bool { return served[object.GroupVersionKind()] })
	return nil
}
