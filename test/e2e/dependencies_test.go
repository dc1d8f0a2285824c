package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

const (
	depotMaps        = "/v1/configmaps/depot"
	depotDeployments = "apps/v1/deployments/depot"
	depotCrates      = "depot.example.com/v2/crates/default"
	defaultMaps      = "/v1/configmaps/default"

	versionMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {version: {{ .Chart.Version }}}}`
)

// dependentProject is testdata/overlay with the chart testdata/addon, and a server of charts and manifests.
type dependentProject struct {
	overlayProject
	server chartServer
	// settings list every kind of dependency.
	settings string
}

func (p dependentProject) configure(t *testing.T, settings string) {
	p.Write(t, "ctrldev.yaml", "main: .\noverlay: deploy\nno-samples: true\n"+settings)
}

func TestDependencies(t *testing.T) {
	harness.HostPorts.Enter(t)
	project := harness.Fixture(t, "testdata/overlay")
	project.UseEmptyCache(t)
	project.Setenv("CTRLDEV_CLUSTER", "local")
	project.Setenv("CTRLDEV_RUN", "none")
	harness.Must(t, os.CopyFS(project.Path("hack/depot"), os.DirFS("testdata/addon")))
	project.Write(t, "hack/values.yaml", "\ufeffgreeting: file\r\n")

	// The manifests define a kind that the add-on asks for, and have an object of one of the add-on's.
	remote := overlayCRD("Bolt", "Namespaced", "v1", "") + "\n---\n{apiVersion: depot.example.com/v1, kind: Crate, metadata: {name: listed}}"
	server := serveCharts(t, project, versionMap, map[string]string{"/bolts.yaml": remote, "/page": "<!DOCTYPE html><html>a: b: c</html>"})
	p := dependentProject{overlayProject{Project: project}, server, fmt.Sprintf(`
manifests: ["%[1]s/bolts.yaml#sha256=%[3]x"]
addons:
- {chart: hack/depot, values: [{greeting: inline}, hack/values.yaml]}
- {chart: "%[1]s/repo/remote", version: 1.0.0, name: repository, namespace: default}
- {chart: "%[1]s/repo/remote-1.0.0.tgz", name: archive, namespace: default}
- {chart: "%[2]s/remote", name: registry, namespace: default}
`, server.URL, server.oci, sha256.Sum256([]byte(remote)))}

	t.Run("a mistake leaves no cluster", func(t *testing.T) {
		p.configure(t, "manifests: ["+server.URL+"/absent.yaml]")
		p.MustFail(t, 1, "up").Contains(t, "404")
		if made, _ := filepath.Glob(filepath.Join(p.Home, "state/*/*/kubeconfig")); len(made) > 0 {
			t.Errorf("it made %v", made)
		}
	})
	p.configure(t, p.settings)
	p.Run(t, "up").Contains(t, "The pods of the add-on depot are simulated").Lacks(t, "add-on registry are simulated", "Left out Crate")
	p.cluster = project.Cluster(t)

	t.Run("all are installed", p.allInstalled)
	t.Run("a mistake changes nothing", p.mistakesChangeNothing)
	server.Close()
	t.Run("a second up writes nothing, and needs no server", func(t *testing.T) { p.Run(t, "up", "-v").Lacks(t, "Applied ", "pruned") })
	t.Run("dev follows the values and the templates", p.devFollowsAddons)
	t.Run("what leaves the list is removed", p.removesAddons)
}

func (p dependentProject) allInstalled(t *testing.T) {
	p.expect(t, depotMaps, "depot", "data.greeting", "file")
	p.expect(t, depotMaps, "depot", "data.apis", "true true false true true")
	for name, version := range map[string]string{"repository": "1.0.0", "archive": "1.0.0", "registry": "1.1.0"} {
		p.expect(t, defaultMaps, name, "data.version", version)
	}
	p.get(t, depotDeployments, "depot")
	p.expectGone(t, depotMaps, "test")
	// Neither its admission nor its conversion webhook is in the way.
	p.get(t, depotCrates, "listed")
	harness.Must(t, p.create(t, depotCrates, `{"apiVersion": "depot.example.com/v2", "kind": "Crate", "metadata": {"name": "mine"}}`))
}

func (p dependentProject) mistakesChangeNothing(t *testing.T) {
	t.Cleanup(func() { p.configure(t, p.settings) })
	p.Write(t, "new.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}")
	p.Write(t, "broken/Chart.yaml", "{apiVersion: v2, name: broken, version: 1.0.0}")
	p.Write(t, "broken/templates/map.yaml", "a: {{ .Release.Name }}: b")
	addresses := strings.NewReplacer("URL", p.server.URL, "OCI", p.server.oci, "SUM", strings.Repeat("0", 64))
	for _, test := range []struct{ manifest, addon, want string }{
		{"URL/bolts.yaml#sha256=SUM", "", "URL/bolts.yaml has the wrong checksum"},
		{"URL/page", "", "is a web page"},
		{"", "URL/repo/tampered", "remote-1.0.0.tgz has the wrong checksum"},
		{"", "URL/repo/absent", "lists no chart absent"},
		{"", "{chart: 'URL/repo/remote', version: 2.x}", "it has 1.1.0, 1.0.0"},
		{"", "{chart: 'OCI/remote', version: 9.0.0}", "OCI/remote 9.0.0 cannot be fetched"},
		{"", "{chart: hack/depot, values: {greeting: null}}", "a greeting is needed"},
		{"", "{chart: hack/depot, values: absent.yaml}", "absent.yaml: no such file"},
		{"", "broken", "does not render: the output of broken/templates/map.yaml"},
	} {
		p.configure(t, addresses.Replace(fmt.Sprintf("manifests: [new.yaml, %s]\naddons: [{chart: 'OCI/remote', name: new, namespace: default}, %s]", test.manifest, test.addon)))
		p.MustFail(t, 1, "up").Contains(t, addresses.Replace(test.want))
	}
	p.MustFail(t, 2, "up", "--addon", "certmanager").Contains(t, "one of cert-manager")
	p.expectGone(t, defaultMaps, "new")
	p.get(t, defaultMaps, "registry")
}

func (p dependentProject) devFollowsAddons(t *testing.T) {
	dev := p.Start(t, "dev", "--run", "host")
	dev.WaitFor(t, "Watching for edits")
	p.Write(t, "hack/values.yaml", "greeting: edited\nextra: false\n")
	dev.WaitFor(t, "pruned ConfigMap extra")
	p.expect(t, depotMaps, "depot", "data.greeting", "edited")

	p.Write(t, "hack/depot/templates/new.yaml", "{{ if }}")
	dev.WaitFor(t, "does not render")
	p.Write(t, "hack/depot/templates/new.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: added}}")
	dev.WaitFor(t, "ConfigMap added")
	dev.Interrupt(t)
}

func (p dependentProject) removesAddons(t *testing.T) {
	// Someone else's object has taken the place of the add-on's.
	p.Run(t, "kubectl", "delete", "configmap", "theirs", "-n", "default")
	p.Run(t, "kubectl", "create", "configmap", "theirs", "-n", "default")
	p.configure(t, fmt.Sprintf("addons: [{chart: '%s/remote', name: registry, namespace: default}]", p.server.oci))
	p.Run(t, "up").Contains(t, "Removed the add-on archive, depot, repository", "still have objects: crates.depot.example.com")
	for _, gone := range [][2]string{{depotMaps, "depot"}, {depotDeployments, "depot"}, {defaultMaps, "archive"}, {overlayCRDs, "pallets.depot.example.com"}} {
		p.expectGone(t, gone[0], gone[1])
	}
	for _, kept := range [][2]string{{depotMaps, "kept"}, {defaultMaps, "theirs"}, {defaultMaps, "registry"}, {depotCrates, "mine"}} {
		p.get(t, kept[0], kept[1])
	}

	p.Run(t, "up").Lacks(t, "add-on", "Kept")
	p.Run(t, "kubectl", "delete", "crates", "--all", "-n", "default")
	p.Run(t, "up")
	p.expectGone(t, overlayCRDs, "crates.depot.example.com")
}
