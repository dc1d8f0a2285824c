package manifest

import (
	"errors"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// upgradeRemovedAPIs rewrites the v1beta1 objects that Kubernetes stopped serving in 1.22 as v1.
func upgradeRemovedAPIs(objects Set) (notes []string, err error) {
	var upgraded []string
	for i, object := range objects {
		kind := object.GroupVersionKind()
		if kind.Version != "v1beta1" {
			continue
		}
		switch {
		case kind.Group == apiextensionsv1.GroupName:
			if objects[i], err = upgradeCRD(object); err != nil {
				return nil, failure.Hint(fmt.Errorf("converting %s from the removed v1beta1 API: %w", Describe(object), err),
					"generate it as apiextensions.k8s.io/v1, with controller-gen v0.4 or later")
			}
		case IsWebhookConfiguration(object):
			for _, webhook := range itemsAt(object.Object, "webhooks") {
				if webhook["admissionReviewVersions"] == nil {
					webhook["admissionReviewVersions"] = []any{"v1beta1"}
				}
				if webhook["sideEffects"] != "NoneOnDryRun" {
					webhook["sideEffects"] = "None"
				}
			}
		case kind.Group != "rbac.authorization.k8s.io" && kind.Group != "apiregistration.k8s.io":
			continue
		}
		objects[i].SetAPIVersion(kind.Group + "/v1")
		upgraded = append(upgraded, Describe(object))
	}
	if len(upgraded) > 0 {
		notes = append(notes, fmt.Sprintf("Converted %s from v1beta1, which Kubernetes no longer serves, to v1.", Summarize(upgraded)))
	}
	return notes, nil
}

func upgradeCRD(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	old, err := Decode[apiextensionsv1beta1.CustomResourceDefinition](object)
	if err != nil {
		return nil, err
	}
	apiextensionsv1beta1.SetObjectDefaults_CustomResourceDefinition(old)
	var internal apiextensions.CustomResourceDefinition
	crd := &apiextensionsv1.CustomResourceDefinition{TypeMeta: old.TypeMeta}
	if err := errors.Join(
		apiextensionsv1beta1.Convert_v1beta1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(old, &internal, nil),
		apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(&internal, crd, nil),
	); err != nil {
		return nil, err
	}
	for i := range crd.Spec.Versions {
		version := &crd.Spec.Versions[i]
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			version.Schema = &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)},
			}
		}
		root := version.Schema.OpenAPIV3Schema
		root.Type = "object"
		// v1 allows next to nothing in a schema for metadata, and needs none.
		delete(root.Properties, "metadata")
		makeStructural(root, crd.Spec.PreserveUnknownFields)
	}
	crd.Spec.PreserveUnknownFields = false
	// Only v1 asks for this of a group that belongs to Kubernetes.
	if approval := apiextensionsv1.KubeAPIApprovedAnnotation; apihelpers.IsProtectedCommunityGroup(crd.Spec.Group) && crd.Annotations[approval] == "" {
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, approval, "unapproved, converted from v1beta1")
	}
	return Encode(crd)
}

// makeStructural adds the types that v1 insists on. It keeps unknown fields node by node, as v1 has no switch for that.
func makeStructural(node *apiextensionsv1.JSONSchemaProps, keepUnknown bool) {
	if node.Type == "" && len(node.Properties) > 0 {
		node.Type = "object"
	}
	if (node.Type == "" && !node.XIntOrString) || (node.Type == "object" && keepUnknown) {
		node.XPreserveUnknownFields = new(true)
	}
	for name, property := range node.Properties {
		makeStructural(&property, keepUnknown)
		node.Properties[name] = property
	}
	if node.Items != nil && node.Items.Schema != nil {
		makeStructural(node.Items.Schema, keepUnknown)
	}
	if node.AdditionalProperties != nil && node.AdditionalProperties.Schema != nil {
		makeStructural(node.AdditionalProperties.Schema, keepUnknown)
	}
}
