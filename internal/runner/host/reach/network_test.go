package reach

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/cluster"
)

func storeOf[T any](t *testing.T, list string) cache.Store {
	t.Helper()
	var objects []*T
	if err := yaml.UnmarshalStrict([]byte(list), &objects); err != nil {
		t.Fatal(err)
	}
	store := cache.NewStore(cache.MetaNamespaceKeyFunc)
	for _, object := range objects {
		if err := store.Add(object); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func testNetwork(t *testing.T) *Network {
	t.Helper()
	listed := make(chan struct{})
	close(listed)
	return &Network{
		Options: Options{
			Pod:    &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "own", Labels: map[string]string{"app": "manager"}}},
			Server: "https://127.0.0.1:6443", Host: cluster.Host{Address: "192.0.2.1", Listen: "127.0.0.1"},
		},
		listed: listed, serviceRanges: []string{"10.96.0.0/16"},
		nodes: storeOf[corev1.Node](t, `[{metadata: {name: node}, spec: {podCIDRs: [10.244.0.0/24]}}]`),
		services: storeOf[corev1.Service](t, `
- {metadata: {namespace: default, name: kubernetes}, spec: {clusterIPs: [10.96.0.1], ports: [{port: 443, protocol: TCP}]}}
- {metadata: {namespace: data, name: db}, spec: {clusterIPs: [10.96.0.2], ports: [{name: sql, port: 5432, protocol: TCP}, {name: log, port: 514, protocol: UDP}]}}
- {metadata: {namespace: data, name: all}, spec: {clusterIP: None}}
- {metadata: {namespace: own, name: api}, spec: {clusterIPs: [10.96.0.3], selector: {app: manager}, ports: [{port: 80, protocol: TCP}]}}
- {metadata: {namespace: own, name: empty}, spec: {clusterIPs: [10.96.0.4], ports: [{port: 80, protocol: TCP}]}}
- {metadata: {namespace: own, name: inside}, spec: {type: ExternalName, externalName: db.data.svc.cluster.local.}}
- {metadata: {namespace: own, name: outside}, spec: {type: ExternalName, externalName: example.com}}
- metadata: {namespace: own, name: hooks, annotations: {ctrldev.dev/port-20001: "443"}}
  spec: {type: ExternalName, externalName: 192.0.2.1, selector: {app: manager}, ports: [{port: 20001}, {port: 8443}]}`),
		endpoints: storeOf[discoveryv1.EndpointSlice](t, `
- metadata: {namespace: data, name: db-x, labels: {kubernetes.io/service-name: db}}
  ports: [{name: log, port: 1}, {name: sql, port: 6432}]
  endpoints:
  - {addresses: [10.244.0.5], targetRef: {kind: Pod, name: db-0}}
  - {addresses: [10.244.0.6], targetRef: {kind: Pod, name: db-1}, conditions: {ready: false}}
- metadata: {namespace: data, name: all-x, labels: {kubernetes.io/service-name: all}}
  endpoints: [{addresses: [10.244.0.5], hostname: db-0}, {addresses: [10.244.0.6], hostname: db-1, conditions: {ready: false}}, {addresses: [10.244.0.7]}]
- {metadata: {namespace: own, name: api-x, labels: {kubernetes.io/service-name: api}}, ports: [{port: 20002}], endpoints: [{addresses: [192.0.2.1]}]}`),
		pods: storeOf[corev1.Pod](t, `
- {metadata: {namespace: data, name: db-0}, status: {podIPs: [{ip: 10.244.0.5}]}}
- {metadata: {namespace: data, name: db-1}, status: {podIPs: [{ip: 10.244.0.6}]}}
- {metadata: {namespace: data, name: job}, status: {phase: Succeeded, podIPs: [{ip: 10.244.0.8}]}}
- {metadata: {namespace: data, name: agent}, spec: {hostNetwork: true, containers: [{ports: [{containerPort: 9100}]}]}, status: {podIPs: [{ip: 172.18.0.2}]}}`),
	}
}

func TestLookup(t *testing.T) {
	network := testNetwork(t)
	const elsewhere, none = "not the cluster's", ""
	for name, want := range map[string]string{
		"api": "10.96.0.3", "db.data": "10.96.0.2", "DB.data.svc": "10.96.0.2", "db.data.svc.cluster.local": "10.96.0.2", "db.data.svc.cluster.local.": "10.96.0.2",
		"all.data": "10.244.0.5 10.244.0.7", "db-0.all.data": "10.244.0.5", "10-244-0-7.all.data.svc": "10.244.0.7", "10-244-0-9.data.pod": "10.244.0.9",
		"inside": "10.96.0.2", "outside": "example.com", "hooks": "127.0.0.1", cluster.HostName: "127.0.0.1",
		"db-1.all.data.svc": none, "absent.data.svc.cluster.local.": none,
		"db": elsewhere, "db.data.": elsewhere, "example.com": elsewhere, "db.data.svc.example.com": elsewhere, "localhost": elsewhere, "": elsewhere,
	} {
		records, own := network.Lookup(t.Context(), name)
		got := strings.Join(records.Addresses, " ") + records.Alias
		if !own {
			got += elsewhere
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestRoute(t *testing.T) {
	network := testNetwork(t)
	const elsewhere, nobody = ":0", "no pod or Service has this address"
	for address, want := range map[string]string{
		"10.96.0.2:5432": "db-0:6432", "10.244.0.6:1": "db-1:1", "172.18.0.2:9100": "agent:9100",
		"10.96.0.1:443": "127.0.0.1:6443", "10.96.0.3:80": "127.0.0.1:20002",
		"10.96.0.2:514": "the Service data/db has no TCP port 514", "10.96.0.4:80": "the Service own/empty has no pod that is ready",
		"10.244.0.8:80": nobody, "10.96.9.9:80": nobody,
		"172.18.0.2:30000": elsewhere, "10.1.2.3:80": elsewhere,
	} {
		to, err := network.route(netip.MustParseAddrPort(address))
		got := fmt.Sprint(cmp.Or(cmp.Or(to.pod, &corev1.Pod{}).Name, to.host), ":", to.port)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
