package jsonnet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// objectsIn returns the objects at any depth of a program's output. Those of a map come in the order of its keys.
func objectsIn(output []byte) (manifest.Set, error) {
	var value any
	if err := json.Unmarshal(output, &value); err != nil {
		return nil, err
	}
	return collect(nil, "", value)
}

func collect(objects manifest.Set, path string, value any) (_ manifest.Set, err error) {
	place := cmp.Or(path, "it")
	switch value := value.(type) {
	case nil:
		// An `if` without an `else` leaves an object out.
		return objects, nil
	case []any:
		for i, item := range value {
			if objects, err = collect(objects, fmt.Sprintf("%s[%d]", path, i), item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	case map[string]any:
		return collectMap(objects, path, value)
	case string:
		// A program for `jsonnet --string` has turned its objects into YAML.
		if strings.Contains(value, "apiVersion") {
			parsed, err := manifest.Parse(place, []byte(value))
			return append(objects, parsed...), err
		}
	}
	return nil, fmt.Errorf("%s is not a Kubernetes object", place)
}

func collectMap(objects manifest.Set, path string, fields map[string]any) (_ manifest.Set, err error) {
	switch object := (unstructured.Unstructured{Object: fields}); {
	case object.GetKind() == "Environment" && object.GroupVersionKind().Group == "tanka.dev":
		inner, err := collect(nil, path+".data", fields["data"])
		namespace, _, _ := unstructured.NestedString(fields, "spec", "namespace")
		for _, object := range inner {
			object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		}
		return append(objects, inner...), err
	case object.GetKind() != "" || object.GetAPIVersion() != "":
		if objects, err = objects.Append(fields); err != nil {
			return nil, fmt.Errorf("%s %w", cmp.Or(path, "it"), err)
		}
		return objects, nil
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if objects, err = collect(objects, path+"."+key, fields[key]); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
