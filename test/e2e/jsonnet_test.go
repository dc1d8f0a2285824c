package e2e_test

import (
	"fmt"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

// These give the objects of testdata/ready as a nested map, with a Deployment of their own.
const (
	jsonnetMain = `local manager = import 'manager.libsonnet';
local plain = std.parseYaml(importstr 'deploy/operator.yaml');
function(image) {
  operator: { workload: manager(image), rest: [object for object in plain if object.kind != 'Deployment'] },
}
`
	jsonnetManager = `function(image) {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'databases', namespace: 'databases' },
  spec: {
    selector: { matchLabels: { app: 'databases' } },
    template: {
      metadata: { labels: { app: 'databases' } },
      spec: { serviceAccountName: 'databases', containers: [{ name: 'manager', image: image }] },
    },
  },
}
`
	jsonnetSettings = `{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings', namespace: 'default' }, data: { region: std.extVar('region') + '-1' } }`
)

func TestJsonnet(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.Fixture(t, "testdata/ready")
	p.Setenv("CTRLDEV_CLUSTER", "local")
	p.Write(t, "jsonnetfile.json", "{}")
	p.Write(t, "main.jsonnet", jsonnetMain)
	p.Edit(t, "main.jsonnet", "  operator:", "  settings: import 'settings.libsonnet',\n  operator:")
	p.Write(t, "lib/manager.libsonnet", jsonnetManager)
	p.Write(t, "shared/settings.libsonnet", jsonnetSettings)

	p.MustFail(t, 1, "inspect").Contains(t, "main.jsonnet", "Missing argument: image", "--tla-str")
	p.Write(t, "ctrldev.yaml", "tla-str: image=registry.invalid/databases:v1\njpath: shared\n")
	p.MustFail(t, 1, "inspect").Contains(t, "settings.libsonnet:1: Undefined external variable: region", "--ext-str")
	p.Setenv("CTRLDEV_EXT_STR", "region=eu")

	t.Run("imports are watched, and a mistake keeps the manager", func(t *testing.T) {
		dev := p.Start(t, "dev")
		dev.WaitForBoth(t, "Watching for edits", "Database default/sound is ready")
		awaitField(t, p, "configmap/settings", ".data.region", "eu-1")

		// The file no longer leads to a Deployment, and is still not given up for the plain YAML.
		dev.Discard()
		undo := p.Edit(t, "main.jsonnet", "manager.libsonnet", "manger.libsonnet")
		dev.WaitFor(t, `main.jsonnet:1: no file is found for the import "manger.libsonnet"`)
		undo()
		undo = p.Edit(t, "lib/manager.libsonnet", "image: image", "image: self.absent")
		dev.WaitFor(t, fmt.Sprintf("lib/manager.libsonnet:%d: Field does not exist: absent", p.Line(t, "lib/manager.libsonnet", "self.absent")))
		p.Write(t, "more.yaml", "{apiVersion: example.com/v1, kind: Database, metadata: {name: meanwhile}}")
		p.Run(t, "kubectl", "create", "-f", "more.yaml")
		awaitField(t, p, "database/meanwhile", ".status.conditions[0].reason", "Serving")

		undo()
		p.Write(t, "lib/zone.libsonnet", "{")
		p.Edit(t, "shared/settings.libsonnet", "'-1'", "(import 'zone.libsonnet')")
		dev.WaitFor(t, "lib/zone.libsonnet:1")
		p.Write(t, "lib/zone.libsonnet", "'-2'")
		awaitField(t, p, "configmap/settings", ".data.region", "eu-2")
		dev.Interrupt(t).Lacks(t, "restarted")
	})

	t.Run("a bundle whose permissions have drifted fails", func(t *testing.T) {
		const csv = "bundle/manifests/databases.clusterserviceversion.yaml"
		undo := p.Edit(t, "deploy/operator.yaml", "[get, list, watch, create]", "[get, list, watch]")
		p.Run(t, "bundle", "--package", "databases")
		undo()
		p.MustFail(t, 1, "bundle", "--check").Contains(t, "spec.install.spec.clusterPermissions[0].rules[1].verbs")

		p.Write(t, "config/samples/sound.yaml", "{apiVersion: example.com/v1, kind: Database, metadata: {name: bundled}}")
		p.Setenv("CTRLDEV_BUNDLE", "bundle")
		p.Run(t, "up")
		harness.Eventually(t, func() error { return statusSays(t, p, "the manager may not create statefulsets") })
		p.MustFail(t, 1, "up", "--ready=1s").Contains(t, "may not create statefulsets")

		// With no base, the bundle's own ClusterServiceVersion is the author's to edit.
		p.Edit(t, csv, "false\n    type: SingleNamespace", "true\n    type: SingleNamespace")
		p.Run(t, "bundle")
		p.Run(t, "up", "--ready", "3m", "--install-mode", "SingleNamespace=tenant").Contains(t, "Database tenant/bundled is ready")
	})
}
