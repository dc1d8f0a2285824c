package e2e_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

const baseCSV = `apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: widgets.v0.0.0
  annotations: {operatorframework.io/suggested-namespace: operators}
spec:
  displayName: Widgets
  description: What the author wrote.
  installModes: [{type: AllNamespaces, supported: true}]
`

func TestBundle(t *testing.T) {
	harness.HostPorts.Enter(t)
	project := harness.Fixture(t, "testdata/overlay")
	project.Setenv("CTRLDEV_CLUSTER", "local")
	const base, csv = "config/manifests/bases/widgets.clusterserviceversion.yaml", "bundle/manifests/widgets.clusterserviceversion.yaml"
	project.Write(t, base, baseCSV)
	project.Write(t, "samples/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: private}}")

	// Only operator-framework's validators know that conversion needs all namespaces.
	undo := project.Edit(t, base, "AllNamespaces", "OwnNamespace")
	project.MustFail(t, 1, "bundle", "--package", "widgets").Contains(t, "only AllNamespaces", "nothing is written")
	undo()
	project.MustFail(t, 2, "bundle", "--version", "1.2").Contains(t, "semantic version")
	project.MustFail(t, 2, "inspect", "--bundle", "bundle").Contains(t, "there is no bundle", "ctrldev bundle")

	project.Write(t, "ctrldev.yaml", project.Read(t, "ctrldev.yaml")+"bundle: bundle\nolm: {image: registry.invalid/released:v1.2.0}\n")
	project.Run(t, "bundle", "--package", "widgets", "--version", "1.2.0").Contains(t, "widgets.v1.2.0", csv, "bundle.Dockerfile").Lacks(t, "private")
	project.Run(t, "bundle", "--check").Contains(t, "widgets.v1.2.0 is valid and up to date")
	if text := project.Read(t, csv); !strings.Contains(text, "What the author wrote.") || !strings.Contains(text, "released:v1.2.0") {
		t.Errorf("the ClusterServiceVersion is:\n%s", text)
	}
	project.MustFail(t, 2, "inspect", "--install-mode", "OwnNamespace").Contains(t, "one of AllNamespaces")

	dev := project.Start(t, "dev")
	dev.WaitFor(t, "Watching for edits")
	p := overlayProject{project, project.Cluster(t)}
	answers := func() {
		t.Helper()
		if err := p.create(t, overlayWidgets, overlayWidget("large", 11)); err == nil || !strings.Contains(err.Error(), "too large a widget") {
			t.Errorf("got %v, want the webhook's refusal", err)
		}
		p.expect(t, overlayWidgetsV2, "sample", "spec.count", "3")
	}
	answers()
	p.expect(t, "/v1/secrets/operators", "widgets-service-cert", "type", "kubernetes.io/tls")
	mayList := func() string {
		return strings.TrimSpace(p.Try(t, "kubectl", "auth", "can-i", "list", "widgets.example.com", "--as", "system:serviceaccount:operators:widgets").Stdout)
	}
	if answer := mayList(); answer != "no" {
		t.Errorf("may it list widgets? %s", answer)
	}

	dev.Discard()
	undo = project.Edit(t, csv, "kind: Widget", "kind: Other")
	dev.WaitForBoth(t, "is not valid", "Kind=Other")
	answers()

	undo()
	project.Edit(t, "deploy/manager.yaml", "verbs: [get]", "verbs: [get, list]")
	project.Run(t, "bundle")
	harness.Eventually(t, func() error {
		if answer := mayList(); answer != "yes" {
			return errors.New("may it list widgets? " + answer)
		}
		return nil
	})
	dev.Interrupt(t)
}
