package existing

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

type definition = apiextensionsv1.CustomResourceDefinition

func crdResource() schema.GroupVersionResource {
	return apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
}

// vetKinds notes the project's kinds, and looks at what other people have stored under any CRD that would be written.
func (s *survey) vetKinds(ctx context.Context) error {
	s.terms.Kinds = nil
	for _, object := range slices.Concat(s.Plan.Objects, s.Dependencies) {
		if object.GetKind() != manifest.KindCRD {
			continue
		}
		wanted, err := manifest.Decode[definition](object)
		if err != nil {
			return err
		}
		own := slices.Contains(s.Plan.Objects, object)
		if own {
			s.terms.Kinds = append(s.terms.Kinds, guest.Kind{GroupVersionResource: storedAs(wanted), Namespaced: wanted.Spec.Scope == apiextensionsv1.NamespaceScoped})
		}
		if err := s.vetKind(ctx, wanted, own); err != nil {
			return fmt.Errorf("the CRD %s: %w", wanted.Name, err)
		}
	}
	return nil
}

// storedAs prefers the stored version, which can be read without a webhook.
func storedAs(crd *definition) schema.GroupVersionResource {
	resource := schema.GroupVersionResource{Group: crd.Spec.Group, Resource: crd.Spec.Names.Plural}
	for _, version := range crd.Spec.Versions {
		if version.Served && (version.Storage || resource.Version == "") {
			resource.Version = version.Name
		}
	}
	return resource
}

func (s *survey) vetKind(ctx context.Context, wanted *definition, own bool) error {
	var live *definition
	resource, made := storedAs(wanted), false
	if s.terms.Confined {
		if _, err := s.mapper.KindFor(resource); err != nil {
			s.add(&s.Refused, "the cluster does not serve %s in %s, and you may not install its CRD", wanted.Name, resource.Version)
			return nil //nolint:nilerr // It is among the findings.
		}
	} else if found, err := s.client.Dynamic.Resource(crdResource()).Get(ctx, wanted.Name, metav1.GetOptions{}); err != nil {
		return kube.IgnoreNotFound(err)
	} else if live, err = manifest.Decode[definition](found); err != nil {
		return err
	} else {
		resource, made = storedAs(live), s.client.Guest.Made(crdResource(), live)
	}
	others, err := s.othersObjects(ctx, resource)
	if err != nil {
		return err
	}
	if own && !made && len(others) > 0 && !slices.Contains(s.rec.Vetted, wanted.Name) {
		s.add(&s.TakeOver, "%s, whose objects the manager would reconcile: %s", wanted.Name, manifest.Summarize(namesOf(others)))
	}
	if s.vetted = append(s.vetted, wanted.Name); live != nil && (!made || len(others) > 0) {
		for _, loss := range losses(live, wanted, others) {
			s.add(&s.Refused, "the CRD %s %s", wanted.Name, loss)
		}
	}
	return nil
}

// othersObjects leaves out the samples, and what they own.
func (s *survey) othersObjects(ctx context.Context, resource schema.GroupVersionResource) ([]unstructured.Unstructured, error) {
	found, err := s.client.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) || s.terms.Confined && apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing its objects: %w", err)
	}
	entries, _ := s.client.Guest.Entries()
	made := sets.New[types.UID]()
	for _, entry := range entries {
		if entry.Original == nil {
			made.Insert(entry.UID)
		}
	}
	return slices.DeleteFunc(found.Items, func(object unstructured.Unstructured) bool {
		return s.client.Guest.Made(resource, &object) || slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return made.Has(owner.UID) })
	}), nil
}

func namesOf(objects []unstructured.Unstructured) (names []string) {
	for _, object := range objects {
		names = append(names, path.Join(object.GetNamespace(), object.GetName()))
	}
	return names
}

// losses says what replacing a CRD would cost those who use it, and what could not be put back. objects are in the stored version.
func losses(live, wanted *definition, objects []unstructured.Unstructured) (found []string) {
	for _, version := range live.Spec.Versions {
		stored := slices.Contains(live.Status.StoredVersions, version.Name)
		if !apihelpers.HasServedCRDVersion(wanted, version.Name) && version.Served && (stored || len(objects) > 0) {
			found = append(found, "would drop the version "+version.Name)
		}
	}
	present, _ := apihelpers.GetCRDStorageVersion(live)
	if storage, _ := apihelpers.GetCRDStorageVersion(wanted); storage != present {
		found = append(found, "would store objects as "+storage+", which cannot be undone")
	}
	converts := func(crd *definition) bool {
		return crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	}
	if converts(live) && !converts(wanted) && len(live.Spec.Versions) > 1 {
		found = append(found, "would lose its conversion webhook, without which a write in another version drops fields")
	}
	shape := structure(wanted, storedAs(live).Version)
	holders := map[string][]unstructured.Unstructured{}
	for _, object := range objects {
		if shape == nil {
			break
		}
		for _, field := range pruning.PruneWithOptions(object.DeepCopy().Object, shape, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
			holders[field] = append(holders[field], object)
		}
	}
	for _, field := range slices.Sorted(maps.Keys(holders)) {
		found = append(found, fmt.Sprintf("would drop the stored field %s of %s", field, manifest.Summarize(namesOf(holders[field]))))
	}
	return found
}

// structure is nil for a version without a schema, or with one that the API server will refuse.
func structure(crd *definition, version string) *structuralschema.Structural {
	validation, err := apihelpers.GetSchemaForVersion(crd, version)
	if err != nil || validation == nil || validation.OpenAPIV3Schema == nil {
		return nil
	}
	var internal apiextensions.JSONSchemaProps
	if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(validation.OpenAPIV3Schema, &internal, nil) != nil {
		return nil
	}
	shape, _ := structuralschema.NewStructural(&internal)
	return shape
}
