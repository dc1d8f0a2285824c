package addon_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/deploy/addon"
)

func TestCharts(t *testing.T) {
	root := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("Chart.yaml", "name: local\n")
	// Each chart is described as RELEASE/NAMESPACE@VERSION and its values.
	for _, test := range []struct{ addons, flag, want string }{
		{"cert-manager", "", "cert-manager/cert-manager@v1.21.3 {crds"},
		{"", "cert-manager", "cert-manager/cert-manager@v1.21.3 {crds"},
		{"[{chart: cert-manager, version: 1.20, namespace: pki}]", "cert-manager", "cert-manager/pki@1.20 {crds"},
		{"['oci://mirror:5000/cert-manager:v1']", "cert-manager", "cert-manager/cert-manager@;."},
		{"[.]", "cert-manager", "local/local@;cert-manager/"},
		{"['https://host/charts/redis/', 'https://host/my-db-2-1.0.0-rc.1.tgz?a=b/c', 'oci://host/x@sha256:12']", "", "redis/redis@;my-db-2/my-db-2@;x/x@;."},
		{"{chart: ., name: b, values: [a.yaml, {tls: no, tag: '1.10'}]}", "", "b/b@ ROOT/a.yaml tls: no\ntag: '1.10'\n;."},
		{"[{chart: ., values: &v {a: [1]}}, {chart: ., name: b, values: {<<: *v}}]", "", "a:\n        - 1\n;."},
		{"", "prometheus", "prometheus/prometheus@88.5.3 # kube-prometheus-stack"},
		{"[{chart: prometheus, from: 'oci://mirror/stack'}]", "prometheus", "prometheus/prometheus@88.5.3 # kube-prometheus-stack"},
		{"[{chart: cert-manager, from: .}]", "", "cert-manager/cert-manager@ {crds"},
		{"[{chart: ., from: .}]", "", "only for cert-manager and prometheus"},
		{"[., .]", "", "two add-ons have the name local"},
		{"[bitnami/redis]", "", "neither a shorthand nor a path"},
		{"[{chart: ., name: My Chart}]", "", `cannot have the name "My Chart"`},
		{"[{chart: ., namespace: a.b}]", "", `cannot have the namespace "a.b"`},
		{"", "certmanager", "it must be one of cert-manager"},
	} {
		write(config.FileName, "addons: "+test.addons)
		if got := strings.ReplaceAll(describe(root, strings.Fields(test.flag)), root, "ROOT"); !strings.Contains(got, test.want) {
			t.Errorf("%s --addon %s: got %q, want %q", test.addons, test.flag, got, test.want)
		}
	}
}

func describe(root string, flags []string) (text string) {
	settings, err := config.Load(root)
	if err == nil {
		settings.Addons, err = addon.With(settings.Addons, flags)
	}
	if err != nil {
		return err.Error()
	}
	charts, err := addon.Charts(root, settings.Addons)
	if err != nil {
		return err.Error()
	}
	for _, chart := range charts {
		text += fmt.Sprintf("%s/%s@%s", chart.Release, chart.Namespace, chart.Version)
		for _, values := range chart.Values {
			text += " " + values.File + string(values.Text)
		}
		text += ";"
	}
	return text + "."
}
