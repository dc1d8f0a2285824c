package deploy

import (
	"context"
	"fmt"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// kinds is what a cluster serves.
type kinds map[schema.GroupVersionKind]metav1.APIResource

func (c client) discover(ctx context.Context) (kinds, error) {
	_, lists, err := c.Core.Discovery().ServerGroupsAndResourcesWithContext(ctx)
	// An APIService of a manager that is not running yet fails only its own group.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, failure.Hint(fmt.Errorf("the cluster does not answer: %w", err), "see `ctrldev status`; `ctrldev up` starts it")
	}
	served := kinds{}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				served[version.WithKind(resource.Kind)] = resource
			}
		}
	}
	return served, nil
}

// definition is a CRD without its schemas, which are slow to decode.
type definition struct {
	Spec struct {
		Group    string                                        `json:"group"`
		Names    apiextensionsv1.CustomResourceDefinitionNames `json:"names"`
		Versions []struct {
			Name    string `json:"name"`
			Served  bool   `json:"served"`
			Storage bool   `json:"storage"`
		} `json:"versions"`
		Conversion apiextensionsv1.CustomResourceConversion `json:"conversion"`
	} `json:"spec"`
	Status apiextensionsv1.CustomResourceDefinitionStatus `json:"status"`
}

// served returns where a CRD's objects are, in the stored version if it can, which is the least likely to need converting.
// The version is empty if none is served.
func (c client) served(ctx context.Context, crdName string) (kind address, err error) {
	crd, err := c.definition(ctx, crdName)
	if err != nil {
		return kind, err
	}
	kind = address{Group: crd.Spec.Group, Resource: crd.Spec.Names.Plural, Kind: crd.Spec.Names.Kind}
	for _, version := range crd.Spec.Versions {
		if version.Served && (version.Storage || kind.Version == "") {
			kind.Version = version.Name
		}
	}
	return kind, nil
}

func (c client) definition(ctx context.Context, name string) (*definition, error) {
	crd, err := c.Dynamic.Resource(crdResource).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return manifest.Decode[definition](crd)
}

func (k kinds) serves(object *unstructured.Unstructured) bool {
	crd, err := manifest.Decode[definition](object)
	if err != nil {
		return false
	}
	for _, version := range crd.Spec.Versions {
		resource := k[schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}]
		if version.Served && resource.Name != crd.Spec.Names.Plural {
			return false
		}
	}
	return true
}

// awaitKinds waits until discovery, which the manager will ask too, has the kinds of the CRDs among objects.
func (r *run) awaitKinds(ctx context.Context, objects manifest.Set) error {
	firstMissing := func() *unstructured.Unstructured {
		for _, object := range objects {
			if object.GetKind() == manifest.KindCRD && !r.kinds.serves(object) {
				return object
			}
		}
		return nil
	}
	if firstMissing() == nil {
		return nil
	}
	start := time.Now()
	return proc.Poll(ctx, 2*time.Minute, func() (done bool, err error) {
		if r.kinds, err = r.client.discover(ctx); err != nil {
			return true, err
		}
		missing := firstMissing()
		if missing == nil {
			return true, nil
		}
		if time.Since(start) > time.Second {
			if err := r.client.checkNames(ctx, missing.GetName()); err != nil {
				return true, err
			}
		}
		return false, failure.Hint(fmt.Errorf("the API server does not serve %s", missing.GetName()),
			"see `ctrldev kubectl describe crd %s`", missing.GetName())
	})
}

func (c client) checkNames(ctx context.Context, name string) error {
	crd, err := c.definition(ctx, name)
	if err != nil {
		return err
	}
	for _, condition := range crd.Status.Conditions {
		if condition.Type == apiextensionsv1.NamesAccepted && condition.Status == apiextensionsv1.ConditionFalse {
			return failure.Hint(fmt.Errorf("the CRD %s clashes with another of its group: %s", name, condition.Message),
				"find the other with `ctrldev kubectl get crds`, and delete it if it is left from an earlier name")
		}
	}
	return nil
}
