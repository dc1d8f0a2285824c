package host

import (
	"context"
	"net"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

func webhookPlan(t *testing.T) *manifest.Plan {
	t.Helper()
	w := &manifest.Workload{
		Container: "manager",
		Deployment: decode[appsv1.Deployment](t, `
metadata: {name: manager, namespace: system}
spec: {template: {metadata: {labels: {app: manager}}, spec: {containers: [{name: manager, ports: [{name: hooks, containerPort: 9443}]}]}}}`),
	}
	w.Plan = &manifest.Plan{
		Workloads: []*manifest.Workload{w},
		Objects: *decode[manifest.Set](t, `
- {apiVersion: v1, kind: Service, metadata: {name: hooks, namespace: system},
   spec: {selector: {app: manager}, clusterIP: None, ports: [{name: a, port: 443, targetPort: hooks}, {name: b, port: 8444}]}}
- {apiVersion: v1, kind: Service, metadata: {name: other, namespace: system}, spec: {selector: {app: other}, ports: [{port: 443}]}}
- {apiVersion: v1, kind: Service, metadata: {name: metrics, namespace: system}, spec: {selector: {app: manager}, ports: [{port: 8443}]}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: m}, webhooks: [
   {clientConfig: {service: {namespace: system, name: hooks}}},
   {clientConfig: {service: {namespace: system, name: other}}},
   {clientConfig: {url: "https://example.com"}}]}
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c},
   spec: {versions: [{name: v1}, {name: v2}], conversion: {webhook: {clientConfig: {service: {namespace: system, name: hooks, port: 443}}}}}}
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: one-version},
   spec: {versions: [{name: v1}], conversion: {webhook: {clientConfig: {service: {namespace: system, name: metrics, port: 8443}}}}}}
- {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: a}, spec: {service: {namespace: system, name: hooks, port: 8444}}}`),
	}
	return w.Plan
}

func TestAdapt(t *testing.T) {
	host := func(context.Context) (cluster.Host, error) {
		return cluster.Host{Address: "192.0.2.1", Listen: loopback}, nil
	}
	runner := New(state.HomeAt(t.TempDir()).Project("/operator"), term.Discard(), host, Options{})
	adapt := func(plan *manifest.Plan) []route {
		t.Helper()
		if err := runner.Adapt(t.Context(), plan); err != nil {
			t.Fatal(err)
		}
		routes, err := routesOf(plan.Workloads[0])
		if err != nil || len(routes) != 2 {
			t.Fatalf("got routes %v and error %v, want two routes", routes, err)
		}
		return routes
	}

	plan := webhookPlan(t)
	routes := adapt(plan)
	check(t, []int{routes[0].Target, routes[1].Target}, nil, []int{9443, 8444}, "")
	references, err := serviceReferences(plan.Objects)
	var ports []int
	for _, reference := range references {
		ports = append(ports, int(reference.port()))
	}
	check(t, ports, err, []int{routes[0].Relay, 443, routes[0].Relay, routes[1].Relay}, "")
	called, err := calledPorts(plan.Workloads[0])
	service := called[0].service.Spec
	check(t, []string{string(service.Type), service.ExternalName, service.ClusterIP}, err, []string{"ExternalName", "192.0.2.1", ""}, "")
	check(t, plan.Objects[1:3], nil, webhookPlan(t).Objects[1:3], "")

	t.Run("again, nothing changes", func(t *testing.T) {
		check(t, adapt(plan), nil, routes, "")
		check(t, adapt(webhookPlan(t)), nil, routes, "")
	})
	t.Run("a relay's port was taken meanwhile", func(t *testing.T) {
		squatter, err := net.Listen("tcp", address(loopback, routes[0].Relay))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = squatter.Close() }()
		if moved := adapt(webhookPlan(t)); slices.Contains(moved, routes[0]) || moved[1] != routes[1] {
			t.Errorf("routes went from %v to %v, want only the first to move", routes, moved)
		}
	})
}
