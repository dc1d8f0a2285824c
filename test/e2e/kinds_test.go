package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/test/harness"
)

const (
	monitorCRD   = "servicemonitors.monitoring.coreos.com"
	routeCRD     = "httproutes.gateway.networking.k8s.io"
	snapshotCRD  = "volumesnapshots.snapshot.storage.k8s.io"
	scalerCRD    = "verticalpodautoscalers.autoscaling.k8s.io"
	generatedCRD = "gadgets.gadgets.example.k8s.io"
)

// looseCRD takes any fields, and is labelled as the user's.
func looseCRD(group, kind string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]ss.%[1]s, labels: {from: user}}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[2]s, plural: %[3]ss}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, group, kind, strings.ToLower(kind))
}

func TestOtherProjectsKinds(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := harness.Fixture(t, "testdata/kinds")
	p.Write(t, "go.mod", p.Read(t, "go.mod")+"\nrequire example.com/gadgets v0.0.0\n\nreplace example.com/gadgets => ./gadgets\n")
	crds := func(t *testing.T) harness.Result { return p.Run(t, "kubectl", "get", "crds", "-o", "name") }

	t.Run("inspect gives the evidence", func(t *testing.T) {
		var report project.Report
		p.JSON(t, &report, "inspect")
		var installed []string
		for _, kind := range report.Kinds {
			if kind.Install {
				installed = append(installed, kind.Resource)
			}
		}
		if got, want := strings.Join(installed, " "), "certificaterequests certificates clusterissuers issuers gadgets servicemonitors ghosts"; got != want {
			t.Errorf("to install: got %s, want %s", got, want)
		}
		p.Run(t, "inspect").Contains(t,
			"ServiceMonitor.monitoring.coreos.com, installed from github.com/prometheus-operator/prometheus-operator@",
			fmt.Sprintf("main.go:%d watches it", p.Line(t, "main.go", "Owns(object(monitor))")),
			"HTTPRoute.gateway.networking.k8s.io, left absent", fmt.Sprintf("main.go:%d checks whether", p.Line(t, "main.go", "RESTMapping")),
			"VolumeSnapshot.snapshot.storage.k8s.io, left absent", "depends on `snapshots`", "--kinds VolumeSnapshot")
		p.MustFail(t, 2, "inspect", "--kinds", "ServiceMonster").Contains(t, "ServiceMonster", "KIND.GROUP")
	})

	t.Run("up installs what the manager needs, and no more", func(t *testing.T) {
		p.Run(t, "up").Contains(t, "No CRD was installed for ghosts.nowhere.example.com")
		crds(t).Contains(t, monitorCRD, generatedCRD, "/certificates.cert-manager.io", "/certificaterequests.", "/issuers.", "/clusterissuers.").
			Lacks(t, routeCRD, snapshotCRD, scalerCRD)
		awaitField(t, p, "servicemonitor/one", ".metadata.name", "one")
		awaitField(t, p, "gadget/one", ".spec.size", "1")
	})

	t.Run("a generated CRD validates, and has its status", func(t *testing.T) {
		p.MustFail(t, 1, "kubectl", "patch", "gadget/one", "--type=merge", "-p", `{"spec":{"size":6}}`).Contains(t, "less than or equal to 5")
		p.Run(t, "kubectl", "get", "gadget/one", "--subresource=status")
	})

	t.Run("a second run needs no network and writes nothing", func(t *testing.T) {
		p.With("GOPROXY=off").Run(t, "up").Lacks(t, "kinds: installed")
	})

	t.Run("reset leaves other projects' objects", func(t *testing.T) {
		p.Write(t, "mine.yaml", "{apiVersion: gadgets.example.k8s.io/v1, kind: Gadget, metadata: {name: mine}, spec: {size: 2}}")
		p.Run(t, "kubectl", "create", "-f", "mine.yaml")
		p.Run(t, "reset")
		p.Run(t, "kubectl", "get", "gadget/mine")
	})

	t.Run("a kind is installed on request, and for a manager that exits without it", func(t *testing.T) {
		p.Run(t, "up", "--kinds", "httproute").Contains(t, "installed HTTPRoute", "The manager is ready")
		p.Run(t, "up", "--", "--index=VolumeSnapshotClass.v1.snapshot.storage.k8s.io").
			Contains(t, "says that it needs VolumeSnapshotClass")
		crds(t).Contains(t, routeCRD, "volumesnapshotclasses.")
	})

	t.Run("dev follows the code, and leaves a CRD that manifests takes over", func(t *testing.T) {
		p.Write(t, "hack/crds.yaml", looseCRD("gadgets.example.k8s.io", "Gadget")+looseCRD("nowhere.example.com", "Ghost"))
		p.Edit(t, "hack/crds.yaml", "labels:", "annotations: {api-approved.kubernetes.io: unapproved}, labels:")
		p.Write(t, "ctrldev.yaml", p.Read(t, "ctrldev.yaml")+"manifests: [hack]\n")
		p.Edit(t, "gadgets/apis/v1/types.go", "Maximum=5", "Maximum=4")
		dev := p.Start(t, "dev")
		dev.WaitFor(t, "Watching for edits")
		p.Run(t, "kubectl", "patch", "gadget/mine", "--type=merge", "-p", `{"spec":{"size":6}}`)

		// The second kind is spelled so that only the manager's log gives it away.
		p.Edit(t, "main.go", "// More watches.", `builder.Owns(object(schema.FromAPIVersionAndKind("autoscaling.k8s.io/v1", "VerticalPodAutoscaler")))
			builder.Owns(object(schema.FromAPIVersionAndKind("snapshot."+"storage.k8s.io/v1", "VolumeSnapshot"+"Content")))`)
		dev.WaitFor(t, "says that it needs VolumeSnapshotContent")
		dev.Interrupt(t).Contains(t, "installed VerticalPodAutoscaler").Lacks(t, "No CRD was installed", "says that it needs VerticalPodAutoscaler")
		crds(t).Contains(t, scalerCRD, "volumesnapshotcontents.")
		p.Edit(t, "main.go", `builder.Owns(object(schema.FromAPIVersionAndKind("snapshot."`, "//")
		p.Run(t, "down")
	})

	t.Run("the test helper gets them", func(t *testing.T) {
		p.Run(t, "create", "testenv")
		p.Edit(t, "internal/testenv/testenv.go", `"config/crd/bases"`, `"deploy"`)
		p.Write(t, "hack/crds.yaml", looseCRD("nowhere.example.com", "Ghost"))
		p.Run(t, "test", "--", "-vet=off", "-ldflags=-s -w", "-v").Contains(t, "TestWidgetIsEquipped", "TestManifestsAreInstalled")
	})
}
