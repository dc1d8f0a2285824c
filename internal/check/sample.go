package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/restmapper"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// sample is an object whose reconciliation is checked.
type sample struct {
	object   *unstructured.Unstructured
	resource schema.GroupVersionResource
	// definition and schema are nil for a built-in kind.
	definition *crd.Definition
	schema     *apiextensionsv1.JSONSchemaProps
}

func (s *sample) ref() trace.Ref { return endstate.RefOf(s.object) }

// kinds is what the cluster serves.
type kinds struct {
	mapper meta.RESTMapper
	custom map[schema.GroupKind]*apiextensionsv1.CustomResourceDefinition
	// own holds those that the project's overlay defines.
	own map[schema.GroupKind]bool
}

func kindsOf(ctx context.Context, client *kube.Client, plan *manifest.Plan) (*kinds, error) {
	groups, err := restmapper.GetAPIGroupResources(client.Core.Discovery())
	if err != nil {
		return nil, err
	}
	list, err := client.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	k := &kinds{restmapper.NewDiscoveryRESTMapper(groups), map[schema.GroupKind]*apiextensionsv1.CustomResourceDefinition{}, map[schema.GroupKind]bool{}}
	for i := range list.Items {
		definition, err := manifest.Decode[apiextensionsv1.CustomResourceDefinition](&list.Items[i])
		if err != nil {
			return nil, err
		}
		kind := schema.GroupKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}
		k.custom[kind], k.own[kind] = definition, plan.Objects.Find(manifest.KindCRD, "", definition.Name) != nil
	}
	return k, nil
}

func (k *kinds) storedVersions() map[schema.GroupResource]string {
	stored := map[schema.GroupResource]string{}
	for _, definition := range k.custom {
		for _, version := range definition.Spec.Versions {
			if version.Storage && version.Served {
				stored[schema.GroupResource{Group: definition.Spec.Group, Resource: definition.Spec.Names.Plural}] = version.Name
			}
		}
	}
	return stored
}

// sort tells the samples, in the order in which to check them, from the objects that only set the scene.
// Those are of other kinds than the project's, unless the project reconciles nothing else.
func (k *kinds) sort(objects manifest.Set) (samples []*sample, scene manifest.Set, err error) {
	isOwn := func(object *unstructured.Unstructured) bool { return k.own[object.GroupVersionKind().GroupKind()] }
	anyOwn := slices.ContainsFunc(objects, isOwn)
	for _, object := range objects {
		if anyOwn && !isOwn(object) || object.GetKind() == manifest.KindNamespace || object.GetKind() == manifest.KindCRD {
			scene = append(scene, object)
			continue
		}
		s, err := k.sampleOf(object)
		if err != nil {
			return nil, nil, failure.Hint(fmt.Errorf("the sample %s cannot be applied: %w", manifest.Describe(object), err), "correct it, or name the files to check")
		}
		// As in `up`, the later of two with one name counts.
		samples = append(slices.DeleteFunc(samples, func(earlier *sample) bool { return earlier.ref() == s.ref() }), s)
	}
	return dependenciesFirst(samples), scene, nil
}

// without returns the project's kinds that none of the samples has.
func (k *kinds) without(samples []*sample) (definitions []*crd.Definition) {
	for _, kind := range slices.SortedFunc(maps.Keys(k.own), func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) }) {
		if definition := k.custom[kind]; k.own[kind] && !slices.ContainsFunc(samples, func(s *sample) bool { return s.definition == definition }) {
			definitions = append(definitions, definition)
		}
	}
	return definitions
}

func (k *kinds) sampleOf(object *unstructured.Unstructured) (*sample, error) {
	kind := object.GroupVersionKind()
	mapping, err := k.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	if object.GetName() == "" {
		return nil, errors.New("it has no metadata.name")
	}
	s := &sample{object: object.DeepCopy(), resource: mapping.Resource}
	s.object.SetResourceVersion("")
	s.object.SetUID("")
	if s.object.SetNamespace(""); mapping.Scope == meta.RESTScopeNamespace {
		s.object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	}
	s.definition = k.custom[kind.GroupKind()]
	if version, served := crd.Find(s.definition, kind.Version); served {
		s.schema = new(crd.SchemaOf(version))
	}
	return s, nil
}

// dependenciesFirst puts a sample after those that it seems to need: the ones whose names it
// mentions and, if it is in a namespace, the ones that are not. Otherwise it keeps the order.
func dependenciesFirst(samples []*sample) []*sample {
	needs := func(s, other *sample) bool {
		if inNamespace := s.object.GetNamespace() != ""; inNamespace != (other.object.GetNamespace() != "") {
			return inNamespace
		}
		return s != other && slices.ContainsFunc(leavesOf(s.object), func(l leaf) bool { return l.value == other.object.GetName() })
	}
	var ordered []*sample
	for left := slices.Clone(samples); len(left) > 0; {
		// In a circle, the first goes first.
		next := max(0, slices.IndexFunc(left, func(s *sample) bool {
			return !slices.ContainsFunc(left, func(other *sample) bool { return needs(s, other) })
		}))
		ordered = append(ordered, left[next])
		left = slices.Delete(left, next, next+1)
	}
	return ordered
}

// matches reports whether pattern, which is KIND or KIND/NAME or empty, stands for s. A nil sample is the manager alone.
func (s *sample) matches(pattern string) bool {
	if pattern == "" || s == nil {
		return pattern == ""
	}
	kind, name, named := strings.Cut(pattern, "/")
	return strings.EqualFold(kind, s.object.GetKind()) && (!named || name == s.object.GetName())
}
