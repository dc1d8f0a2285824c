package manifest_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// severalManagers has a main one that declines webhooks, its sidecar, and a webhook server in another namespace.
func severalManagers(t *testing.T) *manifest.Plan {
	t.Helper()
	objects := objectsOf(t, `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: system}
spec:
  replicas: 3
  serviceName: db
  volumeClaimTemplates: [{metadata: {name: data}}]
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, image: a}, {name: side, image: a, ports: [{name: stats, containerPort: 9000}]}]}
`, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: hooks, namespace: edge},
  spec: {template: {metadata: {labels: {app: hooks}}, spec: {containers: [{name: hooks, image: b}]}}}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: hooks, namespace: edge}, spec: {selector: {app: hooks}, ports: [{port: 443}]}}`,
		`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: m}, webhooks: [{name: pods.example.com,
  clientConfig: {service: {name: hooks, namespace: edge}}, rules: [{apiGroups: [""], resources: [pods]}]}]}`)
	plan, err := manifest.ForDev(objects, []manifest.Manager{
		{Ref: manifest.Ref{Kind: "StatefulSet", Namespace: "system", Workload: "db", Container: "main"}, Env: []string{"ENABLE_WEBHOOKS=false"}},
		{Name: "db/side", Ref: manifest.Ref{Kind: "StatefulSet", Namespace: "system", Workload: "db", Container: "side"}, Args: []string{"-v"}},
		{Name: "hooks", Ref: manifest.Ref{Namespace: "edge", Workload: "hooks", Container: "hooks"}},
	}, manifest.DevOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestAStatefulSetKeepsItsOwnFields(t *testing.T) {
	plan := severalManagers(t)
	plan.Workload("db/side").SetImage("new")
	object, err := plan.Workload("").Object()
	if err != nil || object.GetKind() != "StatefulSet" {
		t.Fatalf("got %v, %v", object, err)
	}
	sameAsYAML(t, object.Object["spec"], `
replicas: 1
serviceName: db
volumeClaimTemplates: [{metadata: {name: data}}]
template:
  metadata: {labels: {app: db}}
  spec:
    terminationGracePeriodSeconds: 2
    containers:
    - {name: main, image: a, env: [{name: ENABLE_WEBHOOKS, value: "false"}], resources: {}}
    - {name: side, image: new, imagePullPolicy: IfNotPresent, args: [-v], ports: [{name: stats, containerPort: 9000}], resources: {}}
`)
	sameAsYAML(t, plan.Workload("").Claims(), `[{name: data, persistentVolumeClaim: {claimName: data-db-0}}]`)
}

func TestAnotherManagersWebhooksStayOnAndBlockNoManager(t *testing.T) {
	notes := strings.Join(severalManagers(t).Notes, "\n")
	if strings.Contains(notes, "webhooks are off") || !strings.Contains(notes, "the namespace edge, the namespace system and kube-system from pods.example.com") {
		t.Errorf("the notes are:\n%s", notes)
	}
}

func TestServerOf(t *testing.T) {
	plan := severalManagers(t)
	service := &corev1.Service{Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "db"}}}
	service.Namespace = "system"
	for target, want := range map[intstr.IntOrString]string{intstr.FromString("stats"): "db/side", intstr.FromInt(9000): "db/side", intstr.FromInt(80): ""} {
		if got := plan.ServerOf(service, corev1.ServicePort{Port: 1, TargetPort: target}); got != plan.Workload(want) {
			t.Errorf("port %v is served by %+v, want %q", target, got, want)
		}
	}
}
