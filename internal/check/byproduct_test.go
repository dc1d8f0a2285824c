package check

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestByproducts(t *testing.T) {
	w := newWorld(nil, nil)
	add := func(apiVersion, kind, namespace, name, rest string, gone bool) {
		object := &unstructured.Unstructured{}
		text := fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s, uid: %[3]s-%[4]s}, %s}`, apiVersion, kind, namespace, name, rest)
		if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
			t.Fatal(err)
		}
		w.see(known{object, object.GroupVersionKind().GroupVersion().WithResource(""), gone})
	}
	add("v1", "PersistentVolumeClaim", "ns", "data-db-7", "", false)
	w.forget()

	const claims = "spec: {volumeClaimTemplates: [{metadata: {name: data}}]}"
	add("apps/v1", "StatefulSet", "ns", "db", claims, true)
	add("apps/v1", "StatefulSet", "ns", "other", claims, false)
	add("cert-manager.io/v1", "Certificate", "ns", "serving", "spec: {secretName: tls}", true)
	w.noteMade("ns-db")
	w.noteMade("ns-serving")
	for _, name := range []string{"data-db-0", "data-db-12", "data-db-backup-0", "data-other-0"} {
		add("v1", "PersistentVolumeClaim", "ns", name, "", false)
	}
	add("v1", "PersistentVolumeClaim", "elsewhere", "data-db-0", "", false)
	add("v1", "Secret", "ns", "tls", "", false)
	add("v1", "Secret", "ns", "password", "", false)

	var got []string
	for _, k := range w.byproducts() {
		got = append(got, k.ref().String())
	}
	if want := []string{"PersistentVolumeClaim ns/data-db-0", "PersistentVolumeClaim ns/data-db-12", "Secret ns/tls"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
