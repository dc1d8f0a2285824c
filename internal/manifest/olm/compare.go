package olm

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	scorecard "github.com/operator-framework/api/pkg/apis/scorecard/v1alpha3"
	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// differences returns the paths of the fields in which two objects mean different things.
func differences(a, b *unstructured.Unstructured) []string {
	return differ("", canonical(a), canonical(b))
}

// canonical passes an object through its Go type, as Operator SDK does, which adds some empty fields and removes others.
func canonical(object *unstructured.Unstructured) any {
	var typed any
	switch kind := object.GroupVersionKind(); kind {
	case v1alpha1.SchemeGroupVersion.WithKind(KindCSV):
		typed = &v1alpha1.ClusterServiceVersion{}
	case apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"):
		typed = &apiextensionsv1.CustomResourceDefinition{}
	case scorecard.GroupVersion.WithKind(scorecard.ConfigurationKind):
		typed = &scorecard.Configuration{}
	default:
		typed, _ = scheme.Scheme.New(kind)
	}
	if typed == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed) != nil {
		typed = object.Object
	}
	// It has come from JSON.
	value, _ := plain(typed)
	fields, _ := value.(map[string]any)
	delete(fields, "status")
	return fields
}

func differ(path string, a, b any) (paths []string) {
	if reflect.DeepEqual(a, b) {
		return nil
	}
	aFields, aIsMap := a.(map[string]any)
	bFields, bIsMap := b.(map[string]any)
	aItems, _ := a.([]any)
	bItems, _ := b.([]any)
	switch {
	case aIsMap && bIsMap:
		if path != "" {
			path += "."
		}
		keys := slices.AppendSeq(slices.Collect(maps.Keys(aFields)), maps.Keys(bFields))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			paths = append(paths, differ(path+key, aFields[key], bFields[key])...)
		}
	case len(aItems) > 0 && len(aItems) == len(bItems):
		for i := range aItems {
			paths = append(paths, differ(fmt.Sprintf("%s[%d]", path, i), aItems[i], bItems[i])...)
		}
	default:
		paths = []string{path}
	}
	return paths
}
