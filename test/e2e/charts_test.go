package e2e_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/ctrldev/ctrldev/test/harness"
)

// chartArchive packs a chart that has one template.
func chartArchive(t *testing.T, chart, version, template string) []byte {
	t.Helper()
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	packed := tar.NewWriter(compressed)
	harness.Must(t, errors.Join(packed.AddFS(fstest.MapFS{
		chart + "/Chart.yaml":            {Data: fmt.Appendf(nil, "{apiVersion: v2, name: %s, version: %s}", chart, version)},
		chart + "/values.yaml":           {Data: []byte("{a: chart, b: chart}")},
		chart + "/templates/object.yaml": {Data: []byte(template)},
	}), packed.Close(), compressed.Close()))
	return archive.Bytes()
}

// chartServer has the chart "remote" in versions 1.0.0 and 1.1.0: in a repository at /repo, and in a registry
// that needs a login. It also serves files, by their paths.
type chartServer struct {
	*httptest.Server
	oci string
}

func serveCharts(t *testing.T, p *harness.Project, template string, files map[string]string) chartServer {
	t.Helper()
	mux, charts := http.NewServeMux(), registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	mux.HandleFunc("/v2/", func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "user" || password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		charts.ServeHTTP(w, r)
	})
	serve := func(path, content string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	p.Write(t, filepath.Join(p.UserHome, "docker/config.json"), fmt.Sprintf(`{"auths": {%q: {"auth": "dXNlcjpzZWNyZXQ="}}}`, host))
	p.Setenv("DOCKER_CONFIG", filepath.Join(p.UserHome, "docker"))

	index := fmt.Sprintf("entries:\n  tampered: [{version: 1.0.0, urls: [remote-1.0.0.tgz], digest: %x}]\n  remote:\n", sha256.Sum256([]byte("other")))
	for _, version := range []string{"1.0.0", "1.1.0"} {
		archive := chartArchive(t, "remote", version, template)
		serve("/repo/remote-"+version+".tgz", string(archive))
		index += fmt.Sprintf("  - {version: %s, urls: [remote-%[1]s.tgz], digest: %x}\n", version, sha256.Sum256(archive))

		image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
			static.NewLayer(archive, "application/vnd.cncf.helm.chart.content.v1.tar+gzip"))
		harness.Must(t, err)
		tag, err := name.NewTag(host + "/charts/remote:" + version)
		harness.Must(t, err)
		harness.Must(t, remote.Write(tag, mutate.ConfigMediaType(image, "application/vnd.cncf.helm.config.v1+json"),
			remote.WithAuth(&authn.Basic{Username: "user", Password: "secret"})))
	}
	serve("/repo/index.yaml", index)
	for path, content := range files {
		serve(path, content)
	}
	return chartServer{server, "oci://" + host + "/charts"}
}

// The manager's image tells how its chart was rendered.
const tellingDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: {{ .Release.Namespace }}}
spec: {template: {spec: {containers: [{name: manager, image: "{{ .Chart.Version }}-{{ .Release.Namespace }}-{{ .Values.a }}-{{ .Values.b }}-{{ .Values.c }}"}]}}}
`

func TestChartsInAKustomization(t *testing.T) {
	t.Parallel()
	p := harness.Fixture(t, "testdata/overlay")
	p.UseEmptyCache(t)
	server := serveCharts(t, p, tellingDeployment, nil)
	p.Write(t, "deploy/mine.yaml", "b: file\nc: file\n")
	p.Write(t, "deploy/charts/local/Chart.yaml", fmt.Sprintf(
		"{apiVersion: v2, name: local, version: 2.0.0, dependencies: [{name: remote, version: 1.x, repository: %q}]}", server.oci))
	p.Write(t, "deploy/charts/local/Chart.lock", "dependencies: [{name: remote, version: 1.0.0}]\n")
	p.Write(t, "deploy/charts/local/values.yaml", "remote: {c: parent}\n")

	repo, oci := fmt.Sprintf("name: remote, repo: %q, ", server.URL+"/repo/"), fmt.Sprintf("name: remote, repo: %q, ", server.oci)
	render := func(t *testing.T) {
		for chart, want := range map[string]string{
			repo + "namespace: own, valuesInline: {b: inline}":                                               "1.1.0-own-chart-inline-",
			repo + "version: 1.0.0, valuesFile: mine.yaml, valuesInline: {b: inline}":                        "1.0.0-outer-chart-inline-file",
			oci + "valuesInline: {b: inline, c: inline}, valuesMerge: merge":                                 "1.1.0-outer-chart-chart-inline",
			oci + "version: 1.0.0, valuesInline: {a: inline, b: inline}, additionalValuesFiles: [mine.yaml]": "1.0.0-outer-inline-file-file",
			"name: local": "1.0.0-outer-chart-chart-parent",
		} {
			p.Write(t, "deploy/kustomization.yaml", "namespace: outer\nnamePrefix: my-\nhelmCharts: [{"+chart+"}]\n")
			if found := inspected(t, p); found["image"] != want || found["container"] != "my-manager/manager" {
				t.Errorf("%s: got %s in %s, want %s", chart, found["image"], found["container"], want)
			}
		}
	}
	t.Run("fetched", render)
	server.Close()
	harness.Must(t, os.RemoveAll(filepath.Join(p.Home, "state")))
	t.Run("offline", render)

	for dir, want := range map[string]string{"deploy/charts": "local", "deploy/charts/local": "Chart.lock Chart.yaml values.yaml"} {
		entries, err := os.ReadDir(p.Path(dir))
		harness.Must(t, err)
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s holds %s, want %s", dir, got, want)
		}
	}
	harness.Must(t, filepath.WalkDir(p.UserHome, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "helm" {
			t.Errorf("it made %s", path)
		}
		return err
	}))
}
