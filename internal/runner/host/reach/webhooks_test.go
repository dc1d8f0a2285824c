package reach

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/tools/cache"

	"github.com/ctrldev/ctrldev/internal/kube"
)

func TestWebhooksAreRoutedAndRestored(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store := storeOf[unstructured.Unstructured](t, `
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: own, annotations: {team: blue}}
  webhooks:
  - clientConfig: {service: {namespace: own, name: hooks, port: 443}}
  - clientConfig: {service: {namespace: own, name: hooks, port: 8443}}
  - clientConfig: {service: {namespace: own, name: api, port: 80}}
  - clientConfig: {service: {namespace: data, name: db, port: 5432}}
  - clientConfig: {url: "https://example.com"}`)
	written := all[unstructured.Unstructured](store)[0]
	mutating, validating := webhookResources()[0], webhookResources()[1]
	lists := map[schema.GroupVersionResource]string{mutating: "MutatingList", validating: written.GetKind() + "List"}
	api := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists, written.DeepCopy())
	network := testNetwork(t)
	network.client, network.webhooks = &kube.Client{Dynamic: api}, map[schema.GroupVersionResource]cache.Store{validating: store}
	expect := func(want ...int64) *unstructured.Unstructured {
		t.Helper()
		live, err := api.Resource(validating).Get(t.Context(), "own", metav1.GetOptions{})
		must(err)
		var ports []int64
		for _, webhook := range live.Object["webhooks"].([]any) {
			port, _, _ := unstructured.NestedInt64(webhook.(map[string]any), "clientConfig", "service", "port")
			ports = append(ports, port)
		}
		if !reflect.DeepEqual(ports, want) {
			t.Errorf("got the ports %v, want %v", ports, want)
		}
		return live
	}

	// The second is a later supervisor, whose relay has another port.
	for _, relay := range []int{20002, 20003} {
		must(network.routeWebhooks(t.Context(), func(*corev1.Service, corev1.ServicePort) (int, error) { return relay, nil }))
		must(store.Update(expect(20001, int64(relay), 80, 5432, 0)))
	}
	must(RestoreWebhooks(t.Context(), network.client, "another"))
	expect(20001, 20003, 80, 5432, 0)
	must(RestoreWebhooks(t.Context(), network.client, "own"))
	if live := expect(443, 8443, 80, 5432, 0); !reflect.DeepEqual(live.GetAnnotations(), written.GetAnnotations()) {
		t.Errorf("the annotations are left as %v", live.GetAnnotations())
	}
}
