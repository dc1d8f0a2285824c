package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// DropDescriptions removes the documentation from a CRD's schemas, which is most of their size.
func DropDescriptions(crd *unstructured.Unstructured) {
	var drop func(node map[string]any)
	drop = func(node map[string]any) {
		if node == nil {
			return
		}
		delete(node, "description")
		drop(fieldsAt(node, "items"))
		drop(fieldsAt(node, "additionalProperties"))
		for name := range fieldsAt(node, "properties") {
			drop(fieldsAt(node, "properties", name))
		}
	}
	for _, version := range itemsAt(fieldsAt(crd.Object, "spec"), "versions") {
		drop(fieldsAt(version, "schema", "openAPIV3Schema"))
	}
}
