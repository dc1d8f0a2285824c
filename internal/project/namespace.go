package project

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// setNamespace does what `helm install` does and `helm template` does not: it puts the objects
// that name no namespace into the release's. Like kustomize, it takes an unknown kind to have one.
func setNamespace(objects manifest.Set, namespace string) {
	clusterWide := map[string]bool{"ClusterIssuer": true, "ValidatingAdmissionPolicy": true, "ValidatingAdmissionPolicyBinding": true}
	for _, crd := range definitionsIn(objects, "") {
		scope, _, _ := unstructured.NestedString(crd.Object, "spec", "scope")
		clusterWide[crd.kind] = scope == "Cluster"
	}
	for _, object := range objects {
		kind := yaml.TypeMeta{APIVersion: object.GetAPIVersion(), Kind: object.GetKind()}
		if object.GetNamespace() == "" && !clusterWide[kind.Kind] && !openapi.IsCertainlyClusterScoped(kind) {
			object.SetNamespace(namespace)
		}
	}
}
