package manifest

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
)

var stableVersion = regexp.MustCompile(`^v\d+$`)

// UsualAPIs lists, as Set.APIs does, the stable kinds of a minor version of Kubernetes, and those of
// cert-manager that ctrldev stands in for. Helm's own list has no kinds, and has versions that were removed.
func UsualAPIs(minor string) []string {
	apis := []string{
		"apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1/" + KindCRD,
		"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/" + KindAPIService,
		"cert-manager.io/v1", "cert-manager.io/v1/Certificate", "cert-manager.io/v1/Issuer", "cert-manager.io/v1/ClusterIssuer",
	}
	release, _ := strconv.Atoi(minor)
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		object, stored := reflect.New(goType).Interface().(metav1.Object)
		if !stored || !stableVersion.MatchString(kind.Version) {
			continue
		}
		if dated, ok := object.(interface{ APILifecycleIntroduced() (major, minor int) }); ok {
			if _, introduced := dated.APILifecycleIntroduced(); introduced > release {
				continue
			}
		}
		apis = append(apis, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}

// APIs lists what the CRDs in s serve as a chart's .Capabilities.APIVersions does: as GROUP/VERSION and GROUP/VERSION/KIND.
func (s Set) APIs() (apis []string) {
	for _, object := range s {
		if object.GetKind() != KindCRD {
			continue
		}
		group, _, _ := unstructured.NestedString(object.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
		for _, version := range itemsAt(fieldsAt(object.Object, "spec"), "versions") {
			if name, _ := version["name"].(string); version["served"] == true {
				apis = append(apis, group+"/"+name, group+"/"+name+"/"+kind)
			}
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}
