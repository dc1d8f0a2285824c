package manifest

import (
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Normalize returns a copy of objects that server-side apply accepts on today's Kubernetes, and notes on
// what that took. Objects without a namespace get the given one, and missing Namespaces are added.
func Normalize(objects Set, namespace string) (Set, []string, error) {
	objects = objects.DeepCopy()
	notes, err := upgradeRemovedAPIs(objects)
	if err != nil {
		return nil, nil, err
	}
	clusterScoped := clusterScopedKinds(objects)
	for _, object := range objects {
		dropServerFields(object)
		if clusterScoped[object.GroupVersionKind().GroupKind()] {
			object.SetNamespace("")
		} else if object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
		if object.GetKind() == "ClusterRoleBinding" {
			for _, subject := range itemsAt(object.Object, "subjects") {
				if subject["kind"] == rbacv1.ServiceAccountKind && subject["namespace"] == nil {
					subject["namespace"] = namespace
				}
			}
		}
	}
	for _, name := range missingNamespaces(objects) {
		added := &unstructured.Unstructured{}
		added.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: KindNamespace})
		added.SetName(name)
		objects = append(objects, added)
		notes = append(notes, fmt.Sprintf("Added the Namespace %s, which the manifests use but do not create.", name))
	}
	return objects, notes, nil
}

// clusterScopedKinds knows the common kinds and those that objects define. For the rest, the cluster has the last word.
func clusterScopedKinds(objects Set) map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for group, names := range map[string][]string{
		"":                       {KindNamespace, "PersistentVolume"},
		rbacv1.GroupName:         {"ClusterRole", "ClusterRoleBinding"},
		"apiextensions.k8s.io":   {KindCRD},
		"apiregistration.k8s.io": {KindAPIService},
		"cert-manager.io":        {"ClusterIssuer"},
		"scheduling.k8s.io":      {"PriorityClass"},
		"storage.k8s.io":         {"StorageClass", "CSIDriver"},
		"admissionregistration.k8s.io": {
			KindMutatingWebhook, KindValidatingWebhook, "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		},
	} {
		for _, name := range names {
			kinds[schema.GroupKind{Group: group, Kind: name}] = true
		}
	}
	for _, object := range objects {
		if object.GetKind() == KindCRD && fieldsAt(object.Object, "spec")["scope"] == "Cluster" {
			group, _, _ := unstructured.NestedString(object.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
			kinds[schema.GroupKind{Group: group, Kind: kind}] = true
		}
	}
	return kinds
}

func missingNamespaces(objects Set) []string {
	known := []string{"", metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, "kube-node-lease"}
	for _, object := range objects {
		if object.GetKind() == KindNamespace {
			known = append(known, object.GetName())
		}
	}
	var missing []string
	for _, object := range objects {
		if name := object.GetNamespace(); !slices.Contains(known, name) {
			known, missing = append(known, name), append(missing, name)
		}
	}
	return missing
}

// dropServerFields removes what is not the author's to say: server-side apply would refuse it, or fight its owner.
func dropServerFields(object *unstructured.Unstructured) {
	// An empty key, such as a scaffolded "spec:", counts as absent, as it does in a create.
	DropFields(object.Object, func(_ string, field any) bool { return field == nil })
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		delete(fieldsAt(object.Object, "metadata"), field)
	}
	if object.GetKind() == KindCRD {
		delete(object.Object, "status")
	}
	if object.GetKind() == "ClusterRole" && object.Object["aggregationRule"] != nil {
		delete(object.Object, "rules")
	}
	dropPlaceholderBundles(object)
}

// DropFields removes the fields that match from value, at any depth.
func DropFields(value any, match func(key string, field any) bool) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, match)
		for _, field := range value {
			DropFields(field, match)
		}
	case []any:
		for _, item := range value {
			DropFields(item, match)
		}
	}
}
