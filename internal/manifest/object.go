package manifest

import (
	"fmt"
	"maps"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// The kinds that get special treatment in more than one place.
const (
	KindCRD               = "CustomResourceDefinition"
	KindNamespace         = "Namespace"
	KindAPIService        = "APIService"
	KindMutatingWebhook   = "MutatingWebhookConfiguration"
	KindValidatingWebhook = "ValidatingWebhookConfiguration"
)

// Find returns the object of that kind, namespace and name, or nil.
func (s Set) Find(kind, namespace, name string) *unstructured.Unstructured {
	for _, object := range s {
		if object.GetKind() == kind && object.GetName() == name && object.GetNamespace() == namespace {
			return object
		}
	}
	return nil
}

// DeepCopy returns a Set that shares nothing with s.
func (s Set) DeepCopy() Set {
	copied := make(Set, len(s))
	for i, object := range s {
		copied[i] = object.DeepCopy()
	}
	return copied
}

// Describe names an object in a message.
func Describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetName()
}

// Summarize joins names for a message, and counts those that would make it long.
func Summarize(names []string) string {
	const shown = 3
	if len(names) > shown+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// Decode converts an object to an API type, or to a struct that has some of its fields.
func Decode[T any](object *unstructured.Unstructured) (*T, error) {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return nil, fmt.Errorf("%s is malformed: %w", Describe(object), err)
	}
	return typed, nil
}

// Encode converts a pointer to an API type, with its TypeMeta set, to an object without a status.
func Encode(typed any) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	return &unstructured.Unstructured{Object: fields}, nil
}

// IsWebhookConfiguration reports whether object configures admission webhooks.
func IsWebhookConfiguration(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind()
	return kind.Group == admissionv1.GroupName && (kind.Kind == KindMutatingWebhook || kind.Kind == KindValidatingWebhook)
}

// editAs lets edit change fields as a T. Only the top-level fields that T knows are replaced.
func editAs[T any](fields map[string]any, edit func(*T)) error {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, typed); err != nil {
		return err
	}
	before, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return err
	}
	edit(typed)
	after, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return err
	}
	for key := range before {
		delete(fields, key)
	}
	maps.Copy(fields, after)
	return nil
}

// fieldsAt returns the mapping at path, not a copy, or nil.
func fieldsAt(fields map[string]any, path ...string) map[string]any {
	for _, key := range path {
		fields, _ = fields[key].(map[string]any)
	}
	return fields
}

// itemsAt returns the mappings in the list under key, not copies.
func itemsAt(fields map[string]any, key string) []map[string]any {
	list, _ := fields[key].([]any)
	var items []map[string]any
	for _, item := range list {
		if mapping, ok := item.(map[string]any); ok {
			items = append(items, mapping)
		}
	}
	return items
}
