// Package crd says what a change to a CustomResourceDefinition means for the objects that exist, and makes up objects that fit one.
package crd

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

type (
	// Definition is a CRD.
	Definition = apiextensionsv1.CustomResourceDefinition
	// Version is one of a Definition's.
	Version = apiextensionsv1.CustomResourceDefinitionVersion
	// Schema describes an object, or one of its fields.
	Schema = apiextensionsv1.JSONSchemaProps
)

// Among returns the CRDs of a set.
func Among(objects manifest.Set) (definitions []*Definition, err error) {
	for _, object := range objects {
		if object.GetKind() == manifest.KindCRD {
			definition, err := manifest.Decode[Definition](object)
			if err != nil {
				return nil, err
			}
			definitions = append(definitions, definition)
		}
	}
	return definitions, nil
}

// Served returns the versions that clients can use, the stored one first. d may be nil.
func Served(d *Definition) (versions []Version) {
	if d == nil {
		return nil
	}
	for _, version := range d.Spec.Versions {
		if version.Served && version.Storage {
			versions = slices.Insert(versions, 0, version)
		} else if version.Served {
			versions = append(versions, version)
		}
	}
	return versions
}

// Find returns the served version of that name.
func Find(d *Definition, name string) (Version, bool) {
	for _, version := range Served(d) {
		if version.Name == name {
			return version, true
		}
	}
	return Version{}, false
}

// Resource says where the objects of a version are.
func Resource(d *Definition, version Version) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: d.Spec.Group, Version: version.Name, Resource: d.Spec.Names.Plural}
}

// SchemaOf admits anything if the version has none.
func SchemaOf(version Version) Schema {
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return Schema{Type: "object", XPreserveUnknownFields: new(true)}
	}
	return *version.Schema.OpenAPIV3Schema
}

// HasStatus reports whether the status is written apart from the rest.
func HasStatus(version Version) bool {
	return version.Subresources != nil && version.Subresources.Status != nil
}
